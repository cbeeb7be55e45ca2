/* Bernstein and Yang's divsteps, from delta = 1/2, for which 590 steps finish any 256-bit input.
 *
 * f and g start as the modulus and the input, and end as +-1 and 0. Throughout, f = d * in and
 * g = e * in modulo the modulus. The low bits of f and g decide 60 steps, which are gathered into
 * one matrix and then applied to the whole numbers. */
#include "aesni/curves/invert.h"

#include "aesni/unroll.h"

#include <string.h>

enum { PACKED_STEPS = 20, LIMB_BITS = 3 * PACKED_STEPS, LIMBS = 5, ROUNDS = 10 };
#define LIMB_MASK ((INT64_C(1) << LIMB_BITS) - 1)

/* The top limb is signed, and the others are not negative. */
struct number {
    int64_t limbs[LIMBS];
};

/* After n steps, f and g have become (uf + vg) / 2^n and (qf + rg) / 2^n. */
struct matrix {
    int64_t u, v, q, r;
};

/* zeta is -delta - 1/2. If g is odd, f is added to it; but if delta is also positive, f is
 * subtracted, and the old g becomes f. Then g is halved. In assembly, so that no move is a branch.
 */
INLINE void divstep(int64_t *zeta, int64_t *f, int64_t *g) {
    int64_t sum = *g + *f, next_zeta = *zeta - 1;
    __asm__("test $1, %[g]\n\t"
            "cmovz %[g], %[sum]\n\t"
            "test %[positive], %[g]\n\t"
            "cmovnz %[flipped], %[zeta]\n\t"
            "cmovnz %[difference], %[sum]\n\t"
            "cmovnz %[g], %[f]"
            : [sum] "+&r"(sum), [f] "+&r"(*f), [zeta] "+&r"(next_zeta)
            : [g] "r"(*g), [difference] "r"(*g - *f), [positive] "r"((uint64_t)*zeta >> 63),
              [flipped] "r"(-2 - *zeta)
            : "cc");
    *g = sum >> 1;
    *zeta = next_zeta;
}

/* A step does the same to a row of the matrix as to its number, so one word holds all three in
 * signed fields of 21 bits. The entries lie in (-2^20, 2^20], and fit when negated. */
INLINE struct matrix packed_steps(int64_t *zeta, uint64_t f, uint64_t g) {
    enum { FIELD = PACKED_STEPS + 1, ONE = 1 << PACKED_STEPS };
    int64_t rows[2] = {(int64_t)(f % ONE) - ((int64_t)ONE << FIELD),
                       (int64_t)(g % ONE) - ((int64_t)ONE << 2 * FIELD)};
    UNROLLED for (int i = 0; i < PACKED_STEPS; i++) {
        divstep(zeta, &rows[0], &rows[1]);
    }
    int64_t left[2], right[2];
    UNROLLED for (int i = 0; i < 2; i++) {
        const int64_t both = (rows[i] + ONE) >> FIELD;
        right[i] = -((both + ONE) >> FIELD);
        left[i] = -both - right[i] * (1 << FIELD);
    }
    return (struct matrix){left[0], right[0], left[1], right[1]};
}

INLINE struct matrix round_of_steps(int64_t *zeta, uint64_t f, uint64_t g) {
    struct matrix all = {1, 0, 0, 1};
    UNROLLED for (int done = 0; done < LIMB_BITS; done += PACKED_STEPS) {
        const struct matrix m = packed_steps(zeta, f, g);
        const uint64_t next_f = ((uint64_t)m.u * f + (uint64_t)m.v * g) >> PACKED_STEPS;
        g = ((uint64_t)m.q * f + (uint64_t)m.r * g) >> PACKED_STEPS;
        f = next_f;
        all = (struct matrix){m.u * all.u + m.v * all.q, m.u * all.v + m.v * all.r,
                              m.q * all.u + m.r * all.q, m.q * all.v + m.r * all.r};
    }
    return all;
}

/* A signed sum of 128 bits. In assembly, because the compiler keeps such types on the stack. */
struct sum {
    uint64_t low, high;
};

INLINE void accumulate(struct sum *sum, int64_t a, int64_t b) {
    __asm__("imulq %[b]\n\t"
            "add %%rax, %[low]\n\t"
            "adc %%rdx, %[high]"
            : [low] "+r"(sum->low), [high] "+r"(sum->high), "+a"(a)
            : [b] "rm"(b)
            : "rdx", "cc");
}

/* (ua + vb + km) / 2^60, which must be whole. m may be NULL. */
INLINE struct number combine(int64_t u, const struct number *a, int64_t v, const struct number *b,
                             int64_t k, const struct number *m) {
    struct number out;
    int64_t carry = 0;
    UNROLLED for (int i = 0; i < LIMBS; i++) {
        struct sum sum = {(uint64_t)carry, (uint64_t)(carry >> 63)};
        accumulate(&sum, u, a->limbs[i]);
        accumulate(&sum, v, b->limbs[i]);
        if (m) {
            accumulate(&sum, k, m->limbs[i]);
        }
        if (i > 0) {
            out.limbs[i - 1] = (int64_t)sum.low & LIMB_MASK;
        }
        carry = (int64_t)(sum.high << (64 - LIMB_BITS) | sum.low >> LIMB_BITS);
    }
    out.limbs[LIMBS - 1] = carry;
    return out;
}

INLINE int64_t negative(const struct number *a) {
    return a->limbs[LIMBS - 1] >> 63;
}

/* (ud + ve) / 2^60 modulo m. Adding m to a negative d or e keeps all three in (-2m, m). */
INLINE struct number combine_modulo(int64_t u, const struct number *d, int64_t v,
                                    const struct number *e, const struct number *m,
                                    uint64_t m_inverse) {
    const int64_t k = (u & negative(d)) + (v & negative(e));
    const uint64_t low = (uint64_t)u * (uint64_t)d->limbs[0] + (uint64_t)v * (uint64_t)e->limbs[0];
    return combine(u, d, v, e, k - (int64_t)((low * m_inverse + (uint64_t)k) & LIMB_MASK), m);
}

static struct number split(const uint64_t words[4]) {
    struct number out = {{(int64_t)words[0] & LIMB_MASK}};
    for (int i = 1; i < LIMBS; i++) {
        const uint64_t above = i < 4 ? words[i] << 4 * i : 0;
        out.limbs[i] = (int64_t)(words[i - 1] >> (64 - 4 * i) | above) & LIMB_MASK;
    }
    return out;
}

void invert_256(uint64_t out[4], const uint64_t in[4], const uint64_t modulus[4]) {
    const struct number m = split(modulus);
    uint64_t m_inverse = 3 * modulus[0] ^ 2; /* right in 5 bits; Newton's step doubles that */
    for (int i = 0; i < 4; i++) {
        m_inverse *= 2 - modulus[0] * m_inverse;
    }
    struct {
        struct number f, g, d, e, next;
    } s = {.f = m, .g = split(in), .e = {{1}}};
    int64_t zeta = -1;
    for (int round = 0; round < ROUNDS; round++) {
        const struct matrix t =
            round_of_steps(&zeta, (uint64_t)s.f.limbs[0], (uint64_t)s.g.limbs[0]);
        s.next = combine(t.u, &s.f, t.v, &s.g, 0, NULL);
        s.g = combine(t.q, &s.f, t.r, &s.g, 0, NULL);
        s.f = s.next;
        s.next = combine_modulo(t.u, &s.d, t.v, &s.e, &m, m_inverse);
        s.e = combine_modulo(t.q, &s.d, t.r, &s.e, &m, m_inverse);
        s.d = s.next;
    }
    const int64_t one = LIMB_MASK + 1, sign = (negative(&s.f) | 1) * one;
    s.d = combine(sign, &s.d, sign & negative(&s.d), &m, 0, NULL);
    s.d = combine(one, &s.d, one & negative(&s.d), &m, 0, NULL);
    for (int i = 0; i < 4; i++) {
        out[i] = (uint64_t)s.d.limbs[i] >> 4 * i | (uint64_t)s.d.limbs[i + 1] << (60 - 4 * i);
    }
    explicit_bzero(&s, sizeof s);
}
