/* Algorithms are numbered as in FIPS 203. */
#include "ml_kem_ring.h"

static uint16_t mod_q(int64_t x) {
    return (uint16_t)((x % RING_Q + RING_Q) % RING_Q);
}

polynomial polynomial_add(polynomial f, polynomial g) {
    for (int i = 0; i < RING_N; i++) {
        f.at[i] = mod_q(f.at[i] + g.at[i]);
    }
    return f;
}

polynomial polynomial_subtract(polynomial f, polynomial g) {
    for (int i = 0; i < RING_N; i++) {
        f.at[i] = mod_q(f.at[i] - g.at[i]);
    }
    return f;
}

/* ---- Encoding and compression. Bits fill a byte from its low end. ---------------------------- */

static int bit_at(const uint8_t *bytes, int index) {
    return bytes[index / 8] >> index % 8 & 1;
}

/* Algorithm 5 */
void byte_encode(int d, polynomial f, uint8_t *bytes) {
    for (int i = 0; i < RING_N * d / 8; i++) {
        bytes[i] = 0;
    }
    for (int i = 0; i < RING_N; i++) {
        for (int j = 0; j < d; j++) {
            const int index = i * d + j;
            bytes[index / 8] |= (uint8_t)((f.at[i] >> j & 1) << index % 8);
        }
    }
}

/* Algorithm 6 */
polynomial byte_decode(int d, const uint8_t *bytes) {
    polynomial f;
    for (int i = 0; i < RING_N; i++) {
        int value = 0;
        for (int j = 0; j < d; j++) {
            value |= bit_at(bytes, i * d + j) << j;
        }
        f.at[i] = mod_q(value);
    }
    return f;
}

/* A half rounds up. */
static int rounded_quotient(int dividend, int divisor) {
    return (2 * dividend + divisor) / (2 * divisor);
}

/* Equation 4.7 */
polynomial compress(int d, polynomial f) {
    for (int i = 0; i < RING_N; i++) {
        f.at[i] = (uint16_t)(rounded_quotient(f.at[i] << d, RING_Q) % (1 << d));
    }
    return f;
}

/* Equation 4.8 */
polynomial decompress(int d, polynomial f) {
    for (int i = 0; i < RING_N; i++) {
        f.at[i] = (uint16_t)rounded_quotient(f.at[i] * RING_Q, 1 << d);
    }
    return f;
}

/* ---- Sampling -------------------------------------------------------------------------------- */

/* Algorithm 7. Three bytes make two candidates, and those that are too large are thrown away. So no
 * fixed number of bytes is always enough. */
polynomial sample_ntt(sponge *xof) {
    polynomial a_hat;
    int j = 0;
    while (j < RING_N) {
        uint8_t c[3];
        sponge_squeeze(xof, c, sizeof c);
        const int d1 = c[0] + 256 * (c[1] % 16);
        const int d2 = c[1] / 16 + 16 * c[2];
        if (d1 < RING_Q) {
            a_hat.at[j++] = (uint16_t)d1;
        }
        if (d2 < RING_Q && j < RING_N) {
            a_hat.at[j++] = (uint16_t)d2;
        }
    }
    return a_hat;
}

/* Algorithm 8. A coefficient is the heads in eta tosses of a coin, less the heads in eta more. */
polynomial sample_poly_cbd(int eta, sponge *prf) {
    enum { LARGEST_ETA = 3 };
    uint8_t bytes[64 * LARGEST_ETA];
    sponge_squeeze(prf, bytes, (size_t)64 * eta);
    polynomial f;
    for (int i = 0; i < RING_N; i++) {
        int x = 0, y = 0;
        for (int j = 0; j < eta; j++) {
            x += bit_at(bytes, 2 * i * eta + j);
            y += bit_at(bytes, 2 * i * eta + eta + j);
        }
        f.at[i] = mod_q(x - y);
    }
    return f;
}

/* ---- The number-theoretic transform ----------------------------------------------------------
 *
 * Zeta, 17, has the order 256 modulo q. So X^256 + 1 is the product of 128 factors X^2 - gamma, one
 * for each odd power gamma of zeta. The NTT of a polynomial is its remainders by those factors, and
 * two polynomials can be multiplied one remainder at a time. */

static int64_t zeta_to_the(int exponent) {
    int64_t power = 1;
    for (int bit = 7; bit >= 0; bit--) {
        power = mod_q(power * power * (exponent >> bit & 1 ? 17 : 1));
    }
    return power;
}

static int bit_rev_7(int i) {
    int reversed = 0;
    for (int bit = 0; bit < 7; bit++) {
        reversed = reversed << 1 | (i >> bit & 1);
    }
    return reversed;
}

/* Algorithm 9. Each pass splits every remainder into two of half the length. */
polynomial ntt(polynomial f) {
    int i = 1;
    for (int len = 128; len >= 2; len /= 2) {
        for (int start = 0; start < RING_N; start += 2 * len) {
            const int64_t zeta = zeta_to_the(bit_rev_7(i++));
            for (int j = start; j < start + len; j++) {
                const int64_t t = zeta * f.at[j + len];
                f.at[j + len] = mod_q(f.at[j] - t);
                f.at[j] = mod_q(f.at[j] + t);
            }
        }
    }
    return f;
}

/* Algorithm 10. Each of the seven passes also doubles the coefficients, which the end undoes. */
polynomial inverse_ntt(polynomial f_hat) {
    const int64_t inverse_of_128 = 3303;
    polynomial f = f_hat;
    int i = 127;
    for (int len = 2; len <= 128; len *= 2) {
        for (int start = 0; start < RING_N; start += 2 * len) {
            const int64_t zeta = zeta_to_the(bit_rev_7(i--));
            for (int j = start; j < start + len; j++) {
                const int64_t t = f.at[j];
                f.at[j] = mod_q(t + f.at[j + len]);
                f.at[j + len] = mod_q(zeta * (f.at[j + len] - t));
            }
        }
    }
    for (int j = 0; j < RING_N; j++) {
        f.at[j] = mod_q(f.at[j] * inverse_of_128);
    }
    return f;
}

/* Algorithms 11 and 12: (a0 + a1 X)(b0 + b1 X), where X^2 is gamma. */
polynomial multiply_ntts(polynomial f_hat, polynomial g_hat) {
    polynomial h_hat;
    for (int i = 0; i < RING_N; i += 2) {
        const int64_t gamma = zeta_to_the(2 * bit_rev_7(i / 2) + 1);
        const int64_t a0 = f_hat.at[i], a1 = f_hat.at[i + 1];
        const int64_t b0 = g_hat.at[i], b1 = g_hat.at[i + 1];
        h_hat.at[i] = mod_q(a0 * b0 + a1 * b1 * gamma);
        h_hat.at[i + 1] = mod_q(a0 * b1 + a1 * b0);
    }
    return h_hat;
}
