/* Set-up and conversions for the IFMA kinds. A vector here holds one limb of every lane, and zeros
 * if the kind has fewer than eight. */
#define VEC_BYTES 64
#include "aesni/lanes/ifma.h"

#include "aesni/lanes/select.h"

/* A local copy of what the loops need, so that the compiler knows that no store changes it. */
struct shape {
    size_t lanes, limbs;
    unsigned limb_bits;
    uint64_t mask;
};

static struct shape shape_of(const struct bn_lanes *lanes) {
    const struct bn_lane_size *size = lanes->size;
    return (struct shape){lanes->kind->lanes, size->limbs, (unsigned)size->limb_bits,
                          (UINT64_C(1) << size->limb_bits) - 1};
}

INLINE limb_vec get_limb(const bn_lane_word *number, size_t i, struct shape shape) {
    return limbs_load_first(number + i * shape.lanes, shape.lanes);
}

INLINE void put_limb(bn_lane_word *number, size_t i, limb_vec value, struct shape shape) {
    limbs_store_first(number + i * shape.lanes, value, shape.lanes);
}

/* Makes limb i of the sum, and returns its carry, which may be negative. */
INLINE limb_vec put_and_carry(bn_lane_word *number, size_t i, limb_vec sum, struct shape shape) {
    put_limb(number, i, sum & shape.mask, shape);
    return limbs_shift_signed(sum, shape.limb_bits);
}

static void clear(const struct bn_lanes *lanes, bn_lane_word *number) {
    memset(number, 0, lanes->words * sizeof *number);
}

static bn_lane_word digit(struct bn_number a, size_t index, size_t limb_bits) {
    return bn_bits(a, index * limb_bits, limb_bits);
}

/* 1 / radix is (1 + m * inverse) / radix, which is at most m. */
static void begin(struct bn_lanes *lanes) {
    const struct shape shape = shape_of(lanes);
    const limb_vec zero = {0}, inverse = get_limb(lanes->work, 0, shape);
    const bn_lane_word *m = lanes->folds;
    bn_lane_word *fold = lanes->folds + lanes->words;
    clear(lanes, fold);
    limb_vec carry = zero + 1;
    for (size_t i = 0; i <= shape.limbs; i++) {
        const limb_vec m_limb = i < shape.limbs ? get_limb(m, i, shape) : zero;
        const limb_vec sum = carry + limbs_add_low(zero, m_limb, inverse);
        if (i > 0) {
            put_limb(fold, i - 1, sum & shape.mask, shape);
        }
        carry = (sum >> shape.limb_bits) +
                (limbs_add_high(zero, m_limb, inverse) << (IFMA_BITS - shape.limb_bits));
    }
}

INLINE limb_vec words_at(const struct bn_number values[BN_MAX_LANES], size_t i) {
#define WORD(lane) (i < values[lane].count ? values[lane].limbs[i] : 0)
    return (limb_vec){WORD(0), WORD(1), WORD(2), WORD(3), WORD(4), WORD(5), WORD(6), WORD(7)};
#undef WORD
}

/* The Montgomery form of digit `part` of the values, in base R. */
static void load_part(struct bn_lanes *lanes, bn_lane_word *result, const struct bn_number values[],
                      size_t part) {
    const struct shape shape = shape_of(lanes);
    const size_t first_bit = part * shape.limbs * shape.limb_bits;
    size_t word = first_bit / BN_LIMB_BITS;
    unsigned shift = first_bit % BN_LIMB_BITS;
    limb_vec low = words_at(values, word), high = words_at(values, word + 1);
    clear(lanes, result);
    for (size_t i = 0; i < shape.limbs; i++) {
        const limb_vec bits = low >> shift | high << 1 << (BN_LIMB_BITS - 1 - shift);
        put_limb(result, i, bits & shape.mask, shape);
        shift += shape.limb_bits;
        if (shift >= BN_LIMB_BITS) {
            shift -= BN_LIMB_BITS;
            low = high;
            high = words_at(values, ++word + 1);
        }
    }
    bn_lanes_multiply(lanes, result, result, lanes->r_squared);
}

/* Horner's rule in base R. */
static void load(struct bn_lanes *lanes, bn_lane_word *result, const struct bn_number values[],
                 size_t longest) {
    const struct shape shape = shape_of(lanes);
    size_t part = longest == 0 ? 0 : (BN_LIMB_BITS * longest - 1) / (shape.limbs * shape.limb_bits);
    load_part(lanes, result, values, part);
    while (part-- > 0) {
        bn_lanes_multiply(lanes, result, result, lanes->r_squared);
        load_part(lanes, lanes->temporary, values, part);
        limb_vec carry = {0};
        for (size_t i = 0; i < shape.limbs; i++) {
            const limb_vec sum = get_limb(result, i, shape) + get_limb(lanes->temporary, i, shape);
            carry = put_and_carry(result, i, sum + carry, shape);
        }
    }
}

static void subtract_modulus_if_over(bn_lane_word *a, const bn_lane_word *m, struct shape shape) {
    limb_vec below = {0}, carry = {0};
    for (size_t i = 0; i < shape.limbs; i++) {
        const limb_vec difference = get_limb(a, i, shape) - get_limb(m, i, shape);
        below = limbs_shift_signed(difference + below, shape.limb_bits);
    }
    for (size_t i = 0; i < shape.limbs; i++) {
        const limb_vec difference = get_limb(a, i, shape) - (get_limb(m, i, shape) & ~below);
        carry = put_and_carry(a, i, difference + carry, shape);
    }
}

/* A product with 1 is below 2m: the quotient falls short of its bound by more than `a` adds. */
static void store(struct bn_lanes *lanes, bn_limb *const results[], const size_t limbs[],
                  const bn_lane_word *a) {
    const struct shape shape = shape_of(lanes);
    const size_t count = lanes->count;
    bn_lane_word *plain = lanes->temporary;
    clear(lanes, plain);
    put_limb(plain, 0, limbs_broadcast(1), shape);
    bn_lanes_multiply(lanes, plain, plain, a);
    subtract_modulus_if_over(plain, lanes->folds, shape);

    size_t longest = 0;
    for (size_t lane = 0; lane < count; lane++) {
        longest = limbs[lane] > longest ? limbs[lane] : longest;
    }
    size_t i = 0;
    unsigned used = 0; /* bits of limb i */
    for (size_t word = 0; word < longest; word++) {
        limb_vec bits = {0};
        for (unsigned filled = 0; i < shape.limbs; i++, used = 0) {
            bits |= get_limb(plain, i, shape) >> used << filled;
            if (filled + shape.limb_bits - used >= BN_LIMB_BITS) {
                used += BN_LIMB_BITS - filled;
                break;
            }
            filled += shape.limb_bits - used;
        }
        for (size_t lane = 0; lane < count; lane++) {
            if (word < limbs[lane]) {
                results[lane][word] = bits[lane];
            }
        }
    }
}

#define IFMA_KIND(lanes, sizes, lookups_per_limb)                                                  \
    {lanes, VEC_LIMBS, sizes, lookups_per_limb, digit, begin, load, store, select_entries}

const struct bn_lane_kind bn_ifma_lanes = IFMA_KIND(VEC_LIMBS, bn_ifma_lane_sizes, 1);
const struct bn_lane_kind bn_ifma_limbs_x1 = IFMA_KIND(1, bn_ifma_x1_sizes, 4);
const struct bn_lane_kind bn_ifma_limbs_x2 = IFMA_KIND(2, bn_ifma_x2_sizes, 4);
