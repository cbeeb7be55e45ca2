/* Poly1305 on IFMA: eight numbers at once, in limbs of 44, 44 and 42 bits. The lanes hold either
 * the blocks of one long message, or a message each. */
#ifndef AESNI_CHACHA_POLY1305_IFMA_H
#define AESNI_CHACHA_POLY1305_IFMA_H

#include "aesni/chacha/poly1305.h"
#include "aesni/chacha/rounds.h"
#include "aesni/vector/limbs.h"

#define MASK_44 ((UINT64_C(1) << 44) - 1)
#define MASK_42 ((UINT64_C(1) << 42) - 1)

/* A product is slow to arrive, so two vectors take turns. */
enum { POLY_LANES = 2 * VEC_LIMBS, WIDE_BYTES = POLY_LANES * POLY_BLOCK };

/* A product's limbs exceed their widths by less than 2^17. */
struct residues {
    limb_vec limb[3];
};

/* 2^132 is congruent to 20, so the limbs that wrap round are kept times 20. */
struct multiplier {
    struct residues plain;
    limb_vec wrapped[3];
};

INLINE limb_vec lane_numbers(void) {
    return (limb_vec){0, 1, 2, 3, 4, 5, 6, 7};
}

/* All ones where a < b, for numbers below 2^63. */
INLINE limb_vec below(limb_vec a, limb_vec b) {
    return limbs_shift_signed(a - b, 63);
}

INLINE struct residues split(limb_vec low, limb_vec high) {
    return (struct residues){{low & MASK_44, (low >> 44 | high << 20) & MASK_44, high >> 24}};
}

INLINE struct residues choose(limb_vec mask, struct residues ones, struct residues others) {
    UNROLLED for (int i = 0; i < 3; i++) {
        ones.limb[i] = (limb_vec)vec_choose((vec)mask, (vec)ones.limb[i], (vec)others.limb[i]);
    }
    return ones;
}

/* Lane i is lane indices[i] of `a` followed by `b`. */
INLINE limb_vec permute_limbs(limb_vec a, limb_vec b, limb_vec indices) {
    const limb_vec words = indices << 1 | indices << 33 | UINT64_C(1) << 32;
    return (limb_vec)vec_permute32((vec)a, (vec)b, (vec_words)words);
}

INLINE struct residues permute(struct residues a, struct residues b, limb_vec indices) {
    UNROLLED for (int i = 0; i < 3; i++) {
        a.limb[i] = permute_limbs(a.limb[i], b.limb[i], indices);
    }
    return a;
}

/* Adds a block, with its bit 128. */
INLINE struct residues add_block(struct residues h, limb_vec low, limb_vec high) {
    const struct residues block = split(low, high);
    h.limb[0] += block.limb[0];
    h.limb[1] += block.limb[1];
    h.limb[2] += block.limb[2] | UINT64_C(1) << 40;
    return h;
}

INLINE struct multiplier multiplier_of(struct residues r) {
    struct multiplier by = {.plain = r};
    UNROLLED for (int i = 1; i < 3; i++) {
        by.wrapped[i] = limbs_add_low(limbs_new_zero(), r.limb[i], limbs_broadcast(20));
    }
    return by;
}

/* `h` may be a product plus a block, and `by` a product. The top column's high half is then below
 * 2^38, so 5 * 2^10 times it still fits IFMA's 52 bits. */
INLINE struct residues multiply(struct residues h, const struct multiplier *by) {
    limb_vec low[3], high[3];
    UNROLLED for (int column = 0; column < 3; column++) {
        low[column] = limbs_new_zero();
        high[column] = limbs_new_zero();
    }
    UNROLLED for (int i = 2; i >= 0; i--) { /* limb 0 is the last to be ready */
        UNROLLED for (int column = 2; column >= 0; column--) {
            const limb_vec r =
                i <= column ? by->plain.limb[column - i] : by->wrapped[column + 3 - i];
            high[column] = limbs_add_high(high[column], h.limb[i], r);
            low[column] = limbs_add_low(low[column], h.limb[i], r);
        }
    }
    const limb_vec t0 = limbs_add_low(low[0], high[2], limbs_broadcast(5 << 10));
    const limb_vec t1 = low[1] + (high[0] << 8), t2 = low[2] + (high[1] << 8);
    return (struct residues){{limbs_add_low(t0 & MASK_44, t2 >> 42, limbs_broadcast(5)),
                              (t1 & MASK_44) + (t0 >> 44), (t2 & MASK_42) + (t1 >> 44)}};
}

/* Up to a vector of the bytes from `at` on, padded with zeros. `at` may lie past the end. */
INLINE vec load_padded(const uint8_t *data, size_t len, size_t at) {
    if (LIKELY(at + VEC_BYTES <= len)) {
        return vec_load(data + at);
    }
    return at < len ? vec_load_part(data + at, len - at) : vec_zero();
}

/* ---- One message across the lanes ------------------------------------------------------------ */

/* r to the powers 1 to 16. */
INLINE void make_powers(const struct poly1305 *mac, struct residues powers[2]) {
    struct residues known = split(limbs_broadcast(mac->r0), limbs_broadcast(mac->r1));
    UNROLLED for (uint64_t count = 1; count <= VEC_LIMBS; count *= 2) {
        const struct multiplier highest =
            multiplier_of(permute(known, known, limbs_broadcast(count - 1)));
        powers[1] = multiply(known, &highest);
        known = choose(below((limb_vec){0}, lane_numbers() & count), powers[1], known);
    }
    powers[0] = known;
}

/* Adds the eight blocks from `at` on. */
INLINE struct residues add_blocks(struct residues h, const uint8_t *data, size_t len, size_t at) {
    const limb_vec first = (limb_vec)load_padded(data, len, at);
    const limb_vec second = (limb_vec)load_padded(data, len, at + VEC_BYTES);
    return add_block(h, permute_limbs(first, second, 2 * lane_numbers()),
                     permute_limbs(first, second, 2 * lane_numbers() + 1));
}

/* Makes the sum of all 16 lanes the accumulator. */
INLINE void collect(struct poly1305 *mac, const struct residues h[2]) {
    uint64_t sum[3];
    UNROLLED for (int i = 0; i < 3; i++) {
        limb_vec lanes = h[0].limb[i] + h[1].limb[i];
        UNROLLED for (uint64_t apart = VEC_LIMBS / 2; apart > 0; apart /= 2) {
            lanes += permute_limbs(lanes, lanes, lane_numbers() ^ apart);
        }
        sum[i] = lanes[0];
    }
    sum[0] += 5 * (sum[2] >> 42);
    sum[1] += sum[0] >> 44;
    sum[2] = (sum[2] & MASK_42) + (sum[1] >> 44);
    mac->h0 = (sum[0] & MASK_44) | sum[1] << 44;
    mac->h1 = (sum[1] & MASK_44) >> 20 | sum[2] << 24;
    mac->h2 = sum[2] >> 40;
}

/* As poly1305_absorb, for at least WIDE_BYTES. Lane i takes blocks i, i + 16 and so on, and at the
 * end is multiplied by the power of r that its last block is owed. */
INLINE void poly1305_absorb_wide(struct poly1305 *mac, const uint8_t *data, size_t len) {
    struct residues powers[2];
    make_powers(mac, powers);
    const struct multiplier stride =
        multiplier_of(permute(powers[1], powers[1], limbs_broadcast(VEC_LIMBS - 1)));

    struct residues h[2] = {split((limb_vec){mac->h0}, (limb_vec){mac->h1})};
    h[0].limb[2] += (limb_vec){mac->h2 << 40};
    UNROLLED for (size_t half = 0; half < 2; half++) {
        h[half] = add_blocks(h[half], data, WIDE_BYTES, half * WIDE_BYTES / 2);
    }
    size_t at = WIDE_BYTES;
    for (; at + WIDE_BYTES <= len; at += WIDE_BYTES) {
        UNROLLED for (size_t half = 0; half < 2; half++) {
            h[half] = add_blocks(multiply(h[half], &stride), data + at, WIDE_BYTES,
                                 half * WIDE_BYTES / 2);
        }
    }
    const limb_vec last_blocks = limbs_broadcast((len - at + POLY_BLOCK - 1) / POLY_BLOCK);
    UNROLLED for (size_t half = 0; half < 2; half++) {
        const limb_vec lanes = lane_numbers() + half * VEC_LIMBS;
        const size_t from = at + half * WIDE_BYTES / 2;
        if (from < len) {
            const struct residues stepped = add_blocks(multiply(h[half], &stride), data, len, from);
            h[half] = choose(below(lanes, last_blocks), stepped, h[half]);
        }
        const struct multiplier owed =
            multiplier_of(permute(powers[0], powers[1], (last_blocks - 1 - lanes) % POLY_LANES));
        h[half] = multiply(h[half], &owed);
    }
    collect(mac, h);
}

/* ---- A message in each lane ------------------------------------------------------------------ */

/* A string of bytes for each lane. */
struct strings {
    _Alignas(VEC_BYTES) uint64_t len[POLY_LANES];
    const uint8_t *data[POLY_LANES];
    size_t longest;
};

struct lane_macs {
    struct residues h[2];
    struct multiplier r[2];
};

/* The low and the high halves of four blocks of each of eight lanes. */
struct columns {
    vec low[4], high[4];
};

INLINE struct columns columns_of(const vec rows[VEC_LIMBS]) {
    struct columns columns;
    UNROLLED for (size_t i = 0; i < 4; i++) {
        columns.low[i] = vec_low_halves(rows[2 * i], rows[2 * i + 1]);
        columns.high[i] = vec_high_halves(rows[2 * i], rows[2 * i + 1]);
    }
    transpose_parts(columns.low);
    transpose_parts(columns.high);
    return columns;
}

/* Block 0 of each key is r, and block 1 is s. */
INLINE struct columns key_columns(const uint8_t *const keys[VEC_LIMBS]) {
    vec rows[VEC_LIMBS];
    UNROLLED for (int lane = 0; lane < VEC_LIMBS; lane++) {
        rows[lane] = vec_load(keys[lane]);
    }
    return columns_of(rows);
}

/* A lane whose string has ended keeps its accumulator. */
INLINE void absorb_lanes(struct lane_macs *macs, const struct strings *strings, size_t halves) {
    struct residues h[2] = {macs->h[0], macs->h[halves - 1]};
    for (size_t at = 0; at < strings->longest; at += VEC_BYTES) {
        struct columns blocks[2];
        UNROLLED for (size_t half = 0; half < halves; half++) {
            vec rows[VEC_LIMBS];
            UNROLLED for (size_t i = 0, lane = half * VEC_LIMBS; i < VEC_LIMBS; i++, lane++) {
                rows[i] = load_padded(strings->data[lane], strings->len[lane], at);
            }
            blocks[half] = columns_of(rows);
        }
        for (size_t i = 0; i < 4 && at + POLY_BLOCK * i < strings->longest; i++) {
            UNROLLED for (size_t half = 0; half < halves; half++) {
                const limb_vec len = (limb_vec)vec_load(strings->len + half * VEC_LIMBS);
                const struct residues sum = add_block(h[half], (limb_vec)blocks[half].low[i],
                                                      (limb_vec)blocks[half].high[i]);
                h[half] = choose(below(limbs_broadcast(at + POLY_BLOCK * i), len),
                                 multiply(sum, &macs->r[half]), h[half]);
            }
        }
    }
    UNROLLED for (size_t half = 0; half < halves; half++) {
        macs->h[half] = h[half];
    }
}

/* As poly1305_tag, for a product. */
INLINE void make_tags(struct residues h, struct residues s, limb_vec *low, limb_vec *high) {
    const limb_vec excess = (((((h.limb[0] + 5) >> 44) + h.limb[1]) >> 44) + h.limb[2]) >> 42;
    const limb_vec t0 = h.limb[0] + s.limb[0] + excess + (excess << 2);
    const limb_vec t1 = h.limb[1] + s.limb[1] + (t0 >> 44);
    const limb_vec t2 = h.limb[2] + s.limb[2] + (t1 >> 44);
    *low = (t0 & MASK_44) | t1 << 44;
    *high = (t1 & MASK_44) >> 20 | t2 << 24;
}

/* Tags the first `count` jobs, which must fit in `halves` vectors. A key has 64 readable bytes. */
INLINE void authenticate_lanes(struct aesni_job *const *jobs, const uint8_t *const *job_keys,
                               size_t count, size_t halves, bool encrypting) {
    struct strings parts[2];
    struct strings *aad = &parts[0], *text = &parts[1];
    const uint8_t *keys[POLY_LANES];
    aad->longest = text->longest = 0;
    for (size_t lane = 0; lane < halves * VEC_LIMBS; lane++) {
        const struct aesni_job *job = jobs[lane < count ? lane : 0];
        keys[lane] = job_keys[lane < count ? lane : 0];
        aad->data[lane] = job->aad;
        aad->len[lane] = job->aad_len;
        aad->longest = job->aad_len > aad->longest ? job->aad_len : aad->longest;
        text->data[lane] = ciphertext(job, encrypting);
        text->len[lane] = job->len;
        text->longest = job->len > text->longest ? job->len : text->longest;
    }
    struct lane_macs macs;
    UNROLLED for (size_t half = 0; half < halves; half++) {
        const struct columns key = key_columns(keys + half * VEC_LIMBS);
        macs.h[half] = (struct residues){0};
        macs.r[half] = multiplier_of(
            split((limb_vec)key.low[0] & CLAMP_LOW, (limb_vec)key.high[0] & CLAMP_HIGH));
    }
    for (int part = 0; part < 2; part++) {
        absorb_lanes(&macs, &parts[part], halves);
    }
    limb_vec low[2], high[2];
    UNROLLED for (size_t half = 0; half < halves; half++) {
        const size_t first = half * VEC_LIMBS;
        const struct columns key = key_columns(keys + first);
        const struct residues sum = add_block(macs.h[half], (limb_vec)vec_load(aad->len + first),
                                              (limb_vec)vec_load(text->len + first));
        make_tags(multiply(sum, &macs.r[half]), split((limb_vec)key.low[1], (limb_vec)key.high[1]),
                  &low[half], &high[half]);
    }
    for (size_t lane = 0; lane < count; lane++) {
        memcpy(jobs[lane]->tag, (const uint8_t *)low + 8 * lane, 8);
        memcpy(jobs[lane]->tag + 8, (const uint8_t *)high + 8 * lane, 8);
    }
}

#endif
