/* GCM's stitched step: GHASH lies between the AES rounds, so that the AES units and the multiplier
 * work at once. */
#ifndef AESNI_AES_GCM_STITCH_H
#define AESNI_AES_GCM_STITCH_H

#include "aesni/aes/ctr.h"
#include "aesni/aes/gcm_short.h"
#include "aesni/aes/ghash.h"

/* ctr_start for a message with the usual 12-byte IV, whose counters start at 2. Until they reach
 * the next multiple of GROUP_BLOCKS, they differ from the first vector's by known bits. */
INLINE void start_usual_counters(vec *state, int count, vec *counters, struct schedule keys) {
    const vec first_key = first_round_key(keys);
    UNROLLED for (int i = 0; i < count; i++) {
        const int counter = 2 + i * VEC_BLOCKS;
        if (i > 0 && counter + VEC_BLOCKS <= GROUP_BLOCKS) {
            state[i] = state[0] ^ (small_counters(counter) ^ small_counters(2));
        } else {
            state[i] = vec_reverse(counters_plus(*counters, i * VEC_BLOCKS)) ^ first_key;
        }
        PIN(state[i]);
    }
    *counters = counters_plus(*counters, GROUP_BLOCKS);
}

/* A message under way. */
struct message {
    struct cursor at;
    vec counters;
    __m128i hash;
    struct schedule keys;
    const struct ghash_key *hash_key;
};

/* The order of a stitched step, found by measurement on Zen 3 and Zen 4.
 *
 *   x  the rounds that a longer key adds        h        a part of the hashing
 *   a  a round, on half the vectors             1, 2, 3  the parts of the reduction
 *
 * The reduction is one long dependency chain. It is spread over the later rounds, so that its
 * waiting instructions do not fill the scheduler. */
static const char narrow_order[] = "hhxhahahahahahaaa1aaaa2aaaa3aa";
static const char wide_order[] = "xhaahahaahahaahahaahaa1aa2aa3a";
_Static_assert(sizeof narrow_order == sizeof wide_order, "the same parts");

/* Counter mode on one step, and `hashing` meanwhile, whose result it returns. `usual` is a
 * constant: if it is true, the IV has 12 bytes and the reduction is BY_CLMUL. */
INLINE __m128i stitched_step(struct step step, struct message *m, bool usual,
                             struct hashing hashing) {
    const char *const order = VEC_BLOCKS < 4 ? narrow_order : wide_order;
    const enum ghash_reduction reduction = usual ? BY_CLMUL : m->hash_key->reduction;
    vec state[GROUP_VECS];
    vec key = vec_zero();
    int halves = 0, parts = 0;
    if (usual) {
        start_usual_counters(state, step.count, &m->counters, m->keys);
    } else {
        ctr_start(state, step.count, &m->counters, m->keys);
    }
    UNROLLED for (size_t next = 0; next < sizeof wide_order - 1; next++) {
        const int first = halves % 2 ? step.count / 2 : 0;
        const int end = halves % 2 ? step.count : step.count / 2;
        switch (order[next]) {
        case 'x':
            aes_extra_rounds(ENCRYPT, state, step.count, m->keys);
            break;
        case 'a':
            if (halves % 2 == 0 || (VEC_BLOCKS < 4 && order[next - 1] != 'a')) {
                key = load_round_key(m->keys.common, halves / 2);
            }
            aes_round_with(ENCRYPT, state + first, end - first, key);
            halves++;
            break;
        case 'h':
            hash_part(&hashing, parts++);
            break;
        case '1':
            reduce_low(&hashing.sum, reduction);
            break;
        case '2':
            reduce_middle(&hashing.sum, reduction);
            break;
        default:
            hashing.hash = vec_xor_blocks(hashing.sum.high);
            PIN(hashing.hash);
        }
    }
    ctr_finish(state, step, m->at, last_round_key(m->keys));
    return hashing.hash;
}

#endif
