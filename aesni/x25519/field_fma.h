/* The field on AVX2 and FMA: four numbers, in six limbs of 43 and 42 bits in turn.
 *
 * A limb is a double at its true scale: a multiple of 2^LIMB_START(k). Call 2^LIMB_START(k + 1) its
 * radix. A product's limbs are from 0 to 1 radix, or within half of one for the lowest. A factor's
 * are from -1 to 2 radixes. Carries may pass these bounds by a part in 2^18. */
#ifndef AESNI_X25519_FIELD_FMA_H
#define AESNI_X25519_FIELD_FMA_H

#define VEC_BYTES 32
#include "aesni/vector/limbs.h"

enum { LANES = 4, LIMBS = 6 };
#define LIMB_START(k) ((85 * (k) + 1) / 2)
typedef double limb __attribute__((vector_size(VEC_BYTES)));
typedef limb_vec word;

#include "aesni/x25519/field.h"

#define REPEAT(value) {value, value, value, value}

static const double scales[LIMBS] = {1, 0x1p43, 0x1p85, 0x1p128, 0x1p170, 0x1p213};

/* A column of a multiplication is from -156 to 312 times 2^43 radixes. With its rounder added, it
 * is from 2^52 to 2^53 radixes, so that its last bit is worth one. */
#define ROUNDER(radix) (682 * 0x1p43 * (radix))
static const limb rounders[LIMBS] = {REPEAT(ROUNDER(0x1p43)),  REPEAT(ROUNDER(0x1p85)),
                                     REPEAT(ROUNDER(0x1p128)), REPEAT(ROUNDER(0x1p170)),
                                     REPEAT(ROUNDER(0x1p213)), REPEAT(ROUNDER(0x1p255))};

/* A column starts from its rounder less the one below. Only the top one is then left to subtract.
 */
INLINE limb seed(int k) {
    return k ? rounders[k] - rounders[k - 1] : rounders[0];
}

/* Takes a multiple of 2^255 back to the lowest limb. */
static const limb fold = REPEAT(19 * 0x1p-255);

INLINE limb fused(limb a, limb b, limb addend) {
    return _mm256_fmadd_pd(a, b, addend);
}

/* A sum of products is `high` less its seed, plus `low`. */
struct columns {
    limb high[LIMBS], low[LIMBS];
};

/* Adding the product to `high` rounds it to whole radixes, and the second multiply-add recovers
 * what that lost. In assembly, because the compiler would keep `b` in a register and spill. */
INLINE void accumulate(struct columns *sum, int k, limb a, const limb *b, int first) {
    limb high = first ? seed(k) : sum->high[k], lost;
    __asm__ __volatile__("vmovapd %[high], %[lost]\n\t"
                         "vfmadd231pd %[b], %[a], %[high]\n\t"
                         "vsubpd %[high], %[lost], %[lost]\n\t"
                         "vfmadd231pd %[b], %[a], %[lost]"
                         : [lost] "=&x"(lost), [high] "+&x"(high)
                         : [a] "x"(a), [b] "m"(*b));
    if (!first) {
        lost += sum->low[k];
        PIN(lost);
    }
    sum->high[k] = high;
    sum->low[k] = lost;
}

/* Adds to each limb the carry from the one below. */
INLINE void add_carries(limb *out, const limb *kept, const limb *carries) {
    EACH_LIMB(k) {
        out[k] = k ? kept[k] + carries[k - 1] : fused(carries[LIMBS - 1], fold, kept[0]);
    }
}

/* Each column's high part joins the next one's low part. All but the lowest of those sums have the
 * exponent of a rounder, so a mask finds their carries. */
INLINE void carry(struct product *out, struct columns *sum) {
    limb *const high = sum->high, *const low = sum->low;
    high[LIMBS - 1] -= rounders[LIMBS - 1];
    add_carries(low, low, high);
    EACH_LIMB(k) {
        high[k] = k ? (limb)((word)low[k] & ~LOW_BITS(LIMB_BITS(k)))
                    : (low[0] + rounders[0]) - rounders[0];
        PIN(high[k]);
    }
    EACH_LIMB(k) {
        low[k] -= high[k];
        PIN(low[k]);
    }
    add_carries(out->limbs, low, high);
}

/* Products past 2^255 use a folded limb, which is still exact, so there are only six columns. */
OUT_OF_LINE void multiply(struct product *out, const struct factor *a, const struct factor *b) {
    struct columns sum;
    limb folded[LIMBS];
    UNROLLED for (int j = LIMBS - 1; j > 0; j--) {
        folded[j] = b->limbs[j] * fold;
    }
    EACH_LIMB(i) {
        const limb left = a->limbs[i];
        EACH_LIMB(k) {
            accumulate(&sum, k, left, i <= k ? &b->limbs[k - i] : &folded[LIMBS + k - i], i == 0);
        }
        FORGET_LOADS();
    }
    carry(out, &sum);
}

OUT_OF_LINE void square(struct product *out, const struct factor *a) {
    struct columns sum;
    limb folded[LIMBS];
    UNROLLED for (int j = LIMBS - 1; j >= LIMBS / 2; j--) {
        folded[j] = a->limbs[j] * fold;
    }
    EACH_LIMB(i) {
        const limb once = a->limbs[i], twice = once + once;
        UNROLLED for (int j = i; j < LIMBS; j++) {
            accumulate(&sum, (i + j) % LIMBS, i == j ? once : twice,
                       i + j < LIMBS ? &a->limbs[j] : &folded[j], i == 0);
        }
        FORGET_LOADS();
    }
    carry(out, &sum);
}

INLINE void add(struct factor *out, const struct product *a, const struct product *b) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k] + b->limbs[k];
    }
}

INLINE void subtract(struct factor *out, const struct product *a, const struct product *b) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k] - b->limbs[k];
    }
}

INLINE void as_factor(struct factor *out, const struct product *a) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k];
    }
}

/* `small` is a whole number below 2^17. */
INLINE void add_small_times(struct factor *out, const struct product *a, limb small,
                            const struct factor *b) {
    limb high[LIMBS], low[LIMBS];
    EACH_LIMB(k) {
        high[k] = fused(b->limbs[k], small, rounders[k]) - rounders[k];
        low[k] = (limb)_mm256_fmsub_pd(b->limbs[k], small, high[k]) + a->limbs[k];
    }
    add_carries(out->limbs, low, high);
}

INLINE void add_a24_times(struct factor *out, const struct product *a, const struct factor *b) {
    add_small_times(out, a, (limb)REPEAT(A24), b);
}

/* From 2^52 to 2^53, a double's low bits are an integer's. */
static const limb integer_offset = REPEAT(0x1p52);

INLINE limb limb_from_integer(word integer, int k) {
    return ((limb)(integer | (word)integer_offset) - integer_offset) * scales[k];
}

/* Adds 2p, so that no limb is negative. */
INLINE word limb_to_integer(limb a, int k) {
    const double bias = 2 * (double)(LOW_BITS(LIMB_BITS(k)) - (k ? 0 : 18));
    return (word)(a * (1 / scales[k]) + (integer_offset + bias)) ^ (word)integer_offset;
}

INLINE limb limb_choose(word mask, limb ones, limb zeros) {
    limb chosen; /* the intrinsic would add a comparison */
    __asm__("vblendvpd %3, %2, %1, %0" : "=x"(chosen) : "x"(zeros), "xm"(ones), "x"(mask));
    return chosen;
}

/* The index's low bits permute each vector of four entries, and its high bits choose the vector. */
INLINE limb limb_look_up(const uint64_t entries[TABLE_ENTRIES], word index) {
    const vec halves = (vec)(index << 1 | index << 33 | UINT64_C(1) << 32);
    limb found[4];
    UNROLLED for (int i = 0; i < 4; i++) {
        found[i] = (limb)_mm256_permutevar8x32_epi32(vec_load(entries + 4 * i), halves);
    }
    const word fours = -(index >> 2 & 1), eights = -(index >> 3);
    return limb_choose(eights, limb_choose(fours, found[3], found[2]),
                       limb_choose(fours, found[1], found[0]));
}

#endif
