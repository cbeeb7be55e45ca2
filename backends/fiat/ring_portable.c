/* One lane, in plain C. */
#include "backends/fiat/ring.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW_BITS = 4, WINDOW_ENTRIES = 1 << WINDOW_BITS };

struct portable_ring {
    struct fiat_ring ring;
    limb room[(1 + WINDOW_ENTRIES) * FIAT_MAX_LIMBS];
};

static struct fiat_ring *new_ring(void) {
    struct portable_ring *self = malloc(sizeof *self);
    return self ? &self->ring : NULL;
}

static void enter(struct fiat_ring *ring) {
    ring->number_bytes = ring->moduli[0]->limbs * sizeof(limb);
    ring->one = ring->moduli[0]->one;
}

static void leave(struct fiat_ring *ring) {
    cb_wipe(((struct portable_ring *)ring)->room, (1 + WINDOW_ENTRIES) * ring->number_bytes);
}

static void load(struct fiat_ring *ring, void *result, limb *const values[], const size_t limbs[]) {
    modulus_enter(result, values[0], limbs[0], ring->moduli[0]);
}

static void store(struct fiat_ring *ring, limb *const results[], const void *a) {
    modulus_leave(results[0], a, ring->moduli[0]);
}

static void multiply(struct fiat_ring *ring, void *result, const void *a, const void *b) {
    modulus_multiply(result, a, b, ring->moduli[0]);
}

static void square(struct fiat_ring *ring, void *result, const void *a) {
    multiply(ring, result, a, a);
}

static void select_entry(struct fiat_ring *ring, void *result, const void *table, size_t entries,
                         const limb index[FIAT_MAX_LANES]) {
    const size_t limbs = ring->moduli[0]->limbs;
    const limb *from = table;
    limb *kept = memset(result, 0, ring->number_bytes);
    for (size_t entry = 0; entry < entries; entry++, from += limbs) {
        const limb mask = limb_mask_if_zero(entry ^ index[0]);
        for (size_t i = 0; i < limbs; i++) {
            kept[i] |= from[i] & mask;
        }
    }
}

static void power(struct fiat_ring *ring, void *result, const void *base, limb *const exponents[]) {
    const size_t limbs = ring->moduli[0]->limbs;
    limb *factor = ((struct portable_ring *)ring)->room, *table = factor + limbs;
    memcpy(table, ring->one, ring->number_bytes);
    for (size_t i = 1; i < WINDOW_ENTRIES; i++) {
        multiply(ring, table + i * limbs, table + (i - 1) * limbs, base);
    }
    memcpy(result, ring->one, ring->number_bytes);
    for (size_t at = 8 * ring->moduli[0]->bytes; at > 0;) {
        at -= WINDOW_BITS;
        const limb window[FIAT_MAX_LANES] = {exponents[0][at / LIMB_BITS] >> (at % LIMB_BITS) &
                                             (WINDOW_ENTRIES - 1)};
        for (int i = 0; i < WINDOW_BITS; i++) {
            square(ring, result, result);
        }
        select_entry(ring, factor, table, WINDOW_ENTRIES, window);
        multiply(ring, result, result, factor);
    }
}

const struct fiat_arithmetic fiat_portable_arithmetic = {
    .name = "portable",
    .lanes = 1,
    .max_number_bytes = FIAT_MAX_LIMBS * sizeof(limb),
    .new_ring = new_ring,
    .enter = enter,
    .leave = leave,
    .load = load,
    .store = store,
    .multiply = multiply,
    .square = square,
    .power = power,
    .select = select_entry,
};
