/* Inversion by a fixed number of division steps: Bernstein and Yang, "Fast constant-time gcd
 * computation and modular inversion", in the variant whose delta starts at one half.
 *
 * The steps take (f, g) from (m, a) to (+-1, 0), and keep f = d * a and g = e * a modulo m. Numbers
 * have digits two bits narrower than a limb, of which only the last is signed. */
#include "bignum/limbs.h"

enum { DIGIT_BITS = LIMB_BITS - 2, MAX_DIGITS = CB_MAX_NUMBER_BITS / DIGIT_BITS + 2 };
#define DIGIT_MASK (((signed_limb)1 << DIGIT_BITS) - 1)

/* DIGIT_BITS steps turn (f, g) into (ff * f + fg * g, gf * f + gg * g) / 2^DIGIT_BITS. */
struct matrix {
    signed_limb ff, fg, gf, gg;
};

static signed_limb sign_mask(signed_limb a) {
    return (signed_limb)limb_mask((limb)a >> (LIMB_BITS - 1));
}

/* The steps depend only on the lowest digits. `zeta` is -(delta + 1/2). */
static struct matrix take_steps(limb *zeta, limb f, limb g) {
    limb ff = 1, fg = 0, gf = 0, gg = 1, z = *zeta;
    for (int step = 0; step < DIGIT_BITS; step++) {
        const limb subtracts = limb_mask(z >> (LIMB_BITS - 1)), odd = limb_mask(g & 1);
        const limb swaps = subtracts & odd;
        g += ((f ^ subtracts) - subtracts) & odd;
        gf += ((ff ^ subtracts) - subtracts) & odd;
        gg += ((fg ^ subtracts) - subtracts) & odd;
        z = (z ^ swaps) - 1;
        f += g & swaps;
        ff = 2 * (ff + (gf & swaps));
        fg = 2 * (fg + (gg & swaps));
        g >>= 1;
    }
    *zeta = z;
    return (struct matrix){(signed_limb)ff, (signed_limb)fg, (signed_limb)gf, (signed_limb)gg};
}

/* Applies the matrix to (x, y), adding multiples of m, if there is one, before the division. */
__attribute__((always_inline)) static inline void apply(signed_limb *x, signed_limb *y,
                                                        struct matrix t, const signed_limb *m,
                                                        signed_limb x_multiple,
                                                        signed_limb y_multiple, size_t digits) {
    signed_double_limb x_sum = 0, y_sum = 0;
    for (size_t i = 0; i < digits; i++) {
        x_sum += (signed_double_limb)t.ff * x[i] + (signed_double_limb)t.fg * y[i];
        y_sum += (signed_double_limb)t.gf * x[i] + (signed_double_limb)t.gg * y[i];
        if (m) {
            x_sum += (signed_double_limb)x_multiple * m[i];
            y_sum += (signed_double_limb)y_multiple * m[i];
        }
        if (i > 0) {
            x[i - 1] = (signed_limb)x_sum & DIGIT_MASK;
            y[i - 1] = (signed_limb)y_sum & DIGIT_MASK;
        }
        x_sum >>= DIGIT_BITS;
        y_sum >>= DIGIT_BITS;
    }
    x[digits - 1] = (signed_limb)x_sum;
    y[digits - 1] = (signed_limb)y_sum;
}

/* The multiple of m that makes by_d * d + by_e * e divisible, and keeps the quotient in (-2m, m):
 * m is first added to a negative d or e, and then less than 2^DIGIT_BITS times m is subtracted. */
static signed_limb multiple_to_add(signed_limb by_d, const signed_limb *d, signed_limb by_e,
                                   const signed_limb *e, limb negated_inverse, size_t digits) {
    const signed_limb raised =
        (by_d & sign_mask(d[digits - 1])) + (by_e & sign_mask(e[digits - 1]));
    const limb lowest = (limb)by_d * (limb)d[0] + (limb)by_e * (limb)e[0];
    return raised - (signed_limb)(((limb)raised - lowest * negated_inverse) & DIGIT_MASK);
}

/* a = (a, plus m if it is negative), negated where `negates` is set. */
static void raise_and_negate(signed_limb *a, const signed_limb *m, signed_limb negates,
                             size_t digits) {
    const signed_limb raises = sign_mask(a[digits - 1]);
    signed_limb carry = 0;
    for (size_t i = 0; i < digits; i++) {
        carry += ((a[i] + (m[i] & raises)) ^ negates) - negates;
        a[i] = i + 1 < digits ? carry & DIGIT_MASK : carry;
        carry >>= DIGIT_BITS;
    }
}

/* Copies a number from words of one width to words of another. */
static void repack(limb *to, size_t to_count, size_t to_bits, const limb *from, size_t from_count,
                   size_t from_bits) {
    double_limb pending = 0;
    size_t pending_bits = 0, next = 0;
    for (size_t i = 0; i < to_count; i++) {
        for (; pending_bits < to_bits; pending_bits += from_bits) {
            pending |= (double_limb)(next < from_count ? from[next++] : 0) << pending_bits;
        }
        to[i] = (limb)pending & (~(limb)0 >> (LIMB_BITS - to_bits));
        pending >>= to_bits;
        pending_bits -= to_bits;
    }
}

void limbs_invert(limb *result, const limb *a, const limb *m, size_t bytes) {
    const limb negated_inverse = 0 - limb_invert(m[0]);
    const size_t len = limbs_for_bytes(bytes), bits = 8 * bytes,
                 digits = (bits + 1) / DIGIT_BITS + 1;
    /* The bound that Wuille's "safegcd-bounds" proves for this variant. */
    const size_t steps = (45907 * bits + 30179) / 19929;
    signed_limb room[5 * MAX_DIGITS];
    signed_limb *modulus = room, *f = modulus + digits, *g = f + digits, *d = g + digits,
                *e = d + digits;
    repack((limb *)modulus, digits, DIGIT_BITS, m, len, LIMB_BITS);
    repack((limb *)g, digits, DIGIT_BITS, a, len, LIMB_BITS);
    memcpy(f, modulus, digits * sizeof *f);
    memset(d, 0, 2 * digits * sizeof *d);
    e[0] = 1;

    limb zeta = ~(limb)0;
    for (size_t done = 0; done < steps; done += DIGIT_BITS) {
        const struct matrix t = take_steps(&zeta, (limb)f[0], (limb)g[0]);
        apply(f, g, t, NULL, 0, 0, digits);
        apply(d, e, t, modulus, multiple_to_add(t.ff, d, t.fg, e, negated_inverse, digits),
              multiple_to_add(t.gf, d, t.gg, e, negated_inverse, digits), digits);
    }
    raise_and_negate(d, modulus, sign_mask(f[digits - 1]), digits);
    raise_and_negate(d, modulus, 0, digits);
    repack(result, len, LIMB_BITS, (const limb *)d, digits, DIGIT_BITS);
    cb_wipe(room, 5 * digits * sizeof *room);
}
