/* The lanes' table look-up, at the width of the source that includes it. */
#ifndef AESNI_LANES_SELECT_H
#define AESNI_LANES_SELECT_H

#include "aesni/lanes/lanes.h"
#include "aesni/vector/limbs.h"

enum { WIDEST_SELECT = 11 };

/* Selects `step` vectors at a time, from `done` on, while that many are left. Returns the new
 * `done`.
 */
INLINE size_t select_in_steps(limb_vec *result, const limb_vec *table, size_t vectors,
                              size_t entries, limb_vec wanted, size_t done, size_t step) {
    for (; done + step <= vectors; done += step) {
        limb_vec kept[WIDEST_SELECT];
        limb_vec position = {0};
        UNROLLED
        for (size_t i = 0; i < step; i++) {
            kept[i] = (limb_vec){0};
        }
        for (size_t entry = 0; entry < entries; entry++, position += 1) {
            const limb_vec *piece = table + entry * vectors + done;
            const limb_vec mask = limbs_equal(position, wanted);
            UNROLLED
            for (size_t i = 0; i < step; i++) {
                kept[i] |= piece[i] & mask;
            }
        }
        UNROLLED
        for (size_t i = 0; i < step; i++) {
            result[done + i] = kept[i];
        }
    }
    return done;
}

static void select_entries(const struct bn_lanes *lanes, bn_lane_word *result,
                           const bn_lane_word *table, size_t entries, const bn_limb index[]) {
    static const size_t steps[] = {WIDEST_SELECT, 10, 5, 3, 1};
    const size_t last_lane = lanes->kind->lanes - 1;
    limb_vec wanted = {0};
    UNROLLED
    for (size_t word = 0; word < VEC_LIMBS; word++) {
        wanted[word] = (word & last_lane) < lanes->count ? index[word & last_lane] : 0;
    }
    size_t done = 0;
    UNROLLED
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        done = select_in_steps((limb_vec *)result, (const limb_vec *)table,
                               lanes->words / VEC_LIMBS, entries, wanted, done, steps[i]);
    }
}

#endif
