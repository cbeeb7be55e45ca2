/* Inversion by a fixed number of division steps: Bernstein and Yang, "Fast constant-time gcd
 * computation and modular inversion", in the variant whose delta starts at one half.
 *
 * The steps take (f, g) from (m, a) to (+-1, 0), and keep f = d * a and g = e * a modulo m. Numbers
 * have 62-bit digits, of which only the last is signed. */
#include "backends/fiat/numbers.h"

#include <string.h>

enum { DIGIT_BITS = 62, MAX_DIGITS = 8 * FIAT_MAX_BYTES / DIGIT_BITS + 2 };
#define DIGIT_MASK ((INT64_C(1) << DIGIT_BITS) - 1)

typedef __int128 wide;

/* DIGIT_BITS steps turn (f, g) into (ff * f + fg * g, gf * f + gg * g) / 2^DIGIT_BITS. */
struct matrix {
    int64_t ff, fg, gf, gg;
};

static int64_t sign_mask(int64_t a) {
    return (int64_t)fiat_mask((uint64_t)a >> 63);
}

/* The steps depend only on the lowest digits. `lead` is -(delta + 1/2). */
static struct matrix take_steps(uint64_t *lead, uint64_t f, uint64_t g) {
    uint64_t ff = 1, fg = 0, gf = 0, gg = 1, ahead = *lead;
    for (int step = 0; step < DIGIT_BITS; step++) {
        const uint64_t subtracts = fiat_mask(ahead >> 63), odd = fiat_mask(g & 1);
        const uint64_t swaps = subtracts & odd;
        g += ((f ^ subtracts) - subtracts) & odd;
        gf += ((ff ^ subtracts) - subtracts) & odd;
        gg += ((fg ^ subtracts) - subtracts) & odd;
        ahead = (ahead ^ swaps) - 1;
        f += g & swaps;
        ff = 2 * (ff + (gf & swaps));
        fg = 2 * (fg + (gg & swaps));
        g >>= 1;
    }
    *lead = ahead;
    return (struct matrix){(int64_t)ff, (int64_t)fg, (int64_t)gf, (int64_t)gg};
}

/* Applies the matrix to (x, y), adding multiples of m, if there is one, before the division. */
__attribute__((always_inline)) static inline void apply(int64_t *x, int64_t *y, struct matrix t,
                                                        const int64_t *m, int64_t x_multiple,
                                                        int64_t y_multiple, size_t digits) {
    wide x_sum = 0, y_sum = 0;
    for (size_t i = 0; i < digits; i++) {
        x_sum += (wide)t.ff * x[i] + (wide)t.fg * y[i];
        y_sum += (wide)t.gf * x[i] + (wide)t.gg * y[i];
        if (m) {
            x_sum += (wide)x_multiple * m[i];
            y_sum += (wide)y_multiple * m[i];
        }
        if (i > 0) {
            x[i - 1] = (int64_t)x_sum & DIGIT_MASK;
            y[i - 1] = (int64_t)y_sum & DIGIT_MASK;
        }
        x_sum >>= DIGIT_BITS;
        y_sum >>= DIGIT_BITS;
    }
    x[digits - 1] = (int64_t)x_sum;
    y[digits - 1] = (int64_t)y_sum;
}

/* The multiple of m that makes by_d * d + by_e * e divisible, and keeps the quotient in (-2m, m):
 * a negative d or e is first raised by m, and then the multiple is only ever lowered. */
static int64_t multiple_to_add(int64_t by_d, const int64_t *d, int64_t by_e, const int64_t *e,
                               const struct fiat_modulus *m, size_t digits) {
    const int64_t raised = (by_d & sign_mask(d[digits - 1])) + (by_e & sign_mask(e[digits - 1]));
    const uint64_t lowest = (uint64_t)by_d * (uint64_t)d[0] + (uint64_t)by_e * (uint64_t)e[0];
    return raised - (int64_t)(((uint64_t)raised - lowest * m->negated_inverse) & DIGIT_MASK);
}

/* a = (a, plus m if it is negative), negated where `negates` is set. */
static void raise_and_negate(int64_t *a, const int64_t *m, int64_t negates, size_t digits) {
    const int64_t raises = sign_mask(a[digits - 1]);
    int64_t carry = 0;
    for (size_t i = 0; i < digits; i++) {
        carry += ((a[i] + (m[i] & raises)) ^ negates) - negates;
        a[i] = i + 1 < digits ? carry & DIGIT_MASK : carry;
        carry >>= DIGIT_BITS;
    }
}

/* Copies a number from words of one width to words of another. */
static void repack(uint64_t *to, size_t to_count, size_t to_bits, const uint64_t *from,
                   size_t from_count, size_t from_bits) {
    fiat_double_limb pending = 0;
    size_t pending_bits = 0, next = 0;
    for (size_t i = 0; i < to_count; i++) {
        for (; pending_bits < to_bits; pending_bits += from_bits) {
            pending |= (fiat_double_limb)(next < from_count ? from[next++] : 0) << pending_bits;
        }
        to[i] = (uint64_t)pending & (UINT64_MAX >> (64 - to_bits));
        pending >>= to_bits;
        pending_bits -= to_bits;
    }
}

void fiat_invert(fiat_limb *result, const fiat_limb *a, const struct fiat_modulus *m) {
    const size_t bits = 8 * m->bytes, digits = (bits + 1) / DIGIT_BITS + 1;
    /* The bound that Wuille's "safegcd-bounds" proves for this variant. */
    const size_t steps = (45907 * bits + 30179) / 19929;
    int64_t room[5 * MAX_DIGITS];
    int64_t *modulus = room, *f = modulus + digits, *g = f + digits, *d = g + digits,
            *e = d + digits;
    repack((uint64_t *)modulus, digits, DIGIT_BITS, m->value, m->limbs, FIAT_LIMB_BITS);
    repack((uint64_t *)g, digits, DIGIT_BITS, a, m->limbs, FIAT_LIMB_BITS);
    memcpy(f, modulus, digits * sizeof *f);
    memset(d, 0, 2 * digits * sizeof *d);
    e[0] = 1;

    uint64_t lead = UINT64_MAX;
    for (size_t done = 0; done < steps; done += DIGIT_BITS) {
        const struct matrix t = take_steps(&lead, (uint64_t)f[0], (uint64_t)g[0]);
        apply(f, g, t, NULL, 0, 0, digits);
        apply(d, e, t, modulus, multiple_to_add(t.ff, d, t.fg, e, m, digits),
              multiple_to_add(t.gf, d, t.gg, e, m, digits), digits);
    }
    raise_and_negate(d, modulus, sign_mask(f[digits - 1]), digits);
    raise_and_negate(d, modulus, 0, digits);
    repack(result, m->limbs, FIAT_LIMB_BITS, (const uint64_t *)d, digits, DIGIT_BITS);
    fiat_wipe(room, 5 * digits * sizeof *room);
}
