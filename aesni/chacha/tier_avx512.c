/* Thirty-two lanes of ChaCha20, and Poly1305 on IFMA before or after. Both keep the vector units
 * busy by themselves, so stitching would gain nothing. */
#define VEC_BYTES 64
#include "aesni/chacha/keystream.h"
#include "aesni/chacha/poly1305_ifma.h"

/* From aesni/kernelgen/chacha.py, because the compiler spills when all 32 registers are in use. */
void chacha_rounds_of_two_sets(const vec *start, vec *mixed);

OUT_OF_LINE void xor_pass(struct group *group, size_t sets, const uint8_t *in, uint8_t *out) {
    if (sets == 1) {
        xor_one_set(group->state, in, out);
        return;
    }
#if VEC_AVX512
    chacha_rounds_of_two_sets(group->state, group->spills);
#else
    rounds_of_set(group->state, group->spills);
    rounds_of_set(group->state + STATE_WORDS, group->spills + STATE_WORDS);
#endif
    for (size_t set = 0; set < SETS; set++, in += SET_BYTES, out += SET_BYTES) {
        xor_set(group->spills + set * STATE_WORDS, group->state + set * STATE_WORDS, in, out);
    }
}

/* Rough cycles on Zen 4 and Zen 5, from their instruction timings. */
enum { SCALAR_START = 40, SCALAR_BLOCK = 12, WIDE_START = 300, WIDE_BLOCK = 2 };
enum { LANES_START = 200, LANES_BLOCK = 36 };
enum { MIN_WIDE_LEN = WIDE_START / (SCALAR_BLOCK - WIDE_BLOCK) * POLY_BLOCK };
_Static_assert((int)MIN_WIDE_LEN >= (int)WIDE_BYTES, "poly1305_absorb_wide needs a whole stride");

/* A longer message is hashed alone, while it is still in the first-level cache. */
enum { MAX_LANE_LEN = 4096 };

OUT_OF_LINE void absorb_wide(struct poly1305 *mac, const uint8_t *data, size_t len) {
    poly1305_absorb_wide(mac, data, len);
}

INLINE void absorb(struct poly1305 *mac, const uint8_t *data, size_t len) {
    if (len >= MIN_WIDE_LEN) {
        struct poly1305 copy = *mac; /* so that `mac` itself can stay in registers */
        absorb_wide(&copy, data, len);
        *mac = copy;
        *(volatile struct poly1305 *)&copy = (struct poly1305){0};
    } else {
        poly1305_absorb(mac, data, len);
    }
}

OUT_OF_LINE void authenticate_alone(struct aesni_job *job, const uint8_t *key, bool encrypting) {
    struct poly1305 mac = poly1305_start(key);
    absorb(&mac, job->aad, job->aad_len);
    absorb(&mac, ciphertext(job, encrypting), job->len);
    poly1305_finish(&mac, key, job);
}

OUT_OF_LINE void authenticate_together(struct aesni_job *const *jobs, const uint8_t *const *keys,
                                       size_t count, bool encrypting) {
    if (count <= VEC_LIMBS) {
        authenticate_lanes(jobs, keys, count, 1, encrypting);
    } else {
        authenticate_lanes(jobs, keys, count, 2, encrypting);
    }
}

INLINE size_t hashed_len(const struct aesni_job *job) {
    return job->aad_len + job->len;
}

/* Jobs that hash fewer bytes than this share Poly1305's lanes. The lanes run for as long as their
 * longest, so jobs of over twice the mean stay out, and so do all if they are too few to gain. */
INLINE size_t lane_limit(const struct aesni_job *jobs, size_t count) {
    size_t total = 0, candidates = 0;
    for (size_t i = 0; i < count; i++) {
        if (hashed_len(&jobs[i]) <= MAX_LANE_LEN) {
            total += hashed_len(&jobs[i]);
            candidates++;
        }
    }
    size_t longest = 0, cycles_alone = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t len = hashed_len(&jobs[i]), blocks = len / POLY_BLOCK;
        if (len <= MAX_LANE_LEN && len * candidates <= 2 * total) {
            longest = len > longest ? len : longest;
            cycles_alone += SCALAR_START + (len < MIN_WIDE_LEN ? SCALAR_BLOCK * blocks
                                                               : WIDE_START + WIDE_BLOCK * blocks);
        }
    }
    return LANES_START + LANES_BLOCK * (longest / POLY_BLOCK) < cycles_alone ? longest + 1 : 0;
}

INLINE void run_group(struct group *group, struct aesni_job *jobs, size_t count, bool encrypting) {
    _Static_assert((int)GROUP_JOBS <= (int)POLY_LANES, "a lane for each job");
    const size_t limit = lane_limit(jobs, count);
    start_group(group, jobs, count, PASS_BYTES);

    struct aesni_job *together[GROUP_JOBS];
    const uint8_t *keys[GROUP_JOBS];
    size_t lanes = 0;
    for (size_t i = 0; i < count; i++) {
        if (encrypting) {
            xor_message(group, &jobs[i], group->mac_key[i]);
        }
        if (hashed_len(&jobs[i]) < limit) {
            together[lanes] = &jobs[i];
            keys[lanes++] = group->mac_key[i];
        } else {
            authenticate_alone(&jobs[i], group->mac_key[i], encrypting);
            if (!encrypting) {
                xor_message(group, &jobs[i], group->mac_key[i]);
            }
        }
    }
    if (lanes) {
        authenticate_together(together, keys, lanes, encrypting);
    }
    for (size_t lane = 0; lane < lanes && !encrypting; lane++) {
        xor_message(group, together[lane], keys[lane]);
    }
}

CHACHA_KERNELS(chacha_kernels_avx512);
