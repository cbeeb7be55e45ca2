/* Algorithms are numbered as in FIPS 203.
 *
 * The public key is t = As + e, for a public matrix A, a secret s and noise e. A ciphertext is
 * u = A'y + e1 and v = t'y + e2 + mu, where ' transposes. So v - s'u is mu plus a little noise, and
 * each coefficient of mu is 0 or q/2: one bit of the message. */
#include "ml_kem.h"

#include <string.h>

#include "ml_kem_ring.h"

enum { K = ML_KEM_K, BYTES = ML_KEM_BYTES };

/* ---- The hash functions of section 4.1 ------------------------------------------------------- */

static sponge having_absorbed(sponge state, const uint8_t seed[BYTES], const void *more,
                              size_t more_len) {
    sponge_absorb(&state, seed, BYTES);
    sponge_absorb(&state, more, more_len);
    return state;
}

static void hash_h(const ml_kem_ek *ek, uint8_t out[BYTES]) {
    sponge state = sha3_256;
    sponge_absorb(&state, (const uint8_t *)ek, sizeof *ek);
    sponge_squeeze(&state, out, BYTES);
}

static void hash_j(const uint8_t z[BYTES], const ml_kem_ciphertext *c, uint8_t out[BYTES]) {
    sponge state = having_absorbed(shake256, z, c, sizeof *c);
    sponge_squeeze(&state, out, BYTES);
}

static void hash_g(const uint8_t seed[BYTES], const uint8_t *more, size_t more_len,
                   uint8_t first[BYTES], uint8_t second[BYTES]) {
    sponge state = having_absorbed(sha3_512, seed, more, more_len);
    sponge_squeeze(&state, first, BYTES);
    sponge_squeeze(&state, second, BYTES);
}

/* Row i, column j of the matrix. The column comes first in the hash. */
static polynomial a_hat_at(const uint8_t rho[BYTES], int i, int j) {
    const uint8_t indices[2] = {(uint8_t)j, (uint8_t)i};
    sponge xof = having_absorbed(shake128, rho, indices, sizeof indices);
    return sample_ntt(&xof);
}

/* The n-th noise polynomial from a seed. Both of ML-KEM-768's etas are the same. */
static polynomial noise(const uint8_t seed[BYTES], int n) {
    const uint8_t counter = (uint8_t)n;
    sponge prf = having_absorbed(shake256, seed, &counter, 1);
    return sample_poly_cbd(ML_KEM_ETA, &prf);
}

/* ---- K-PKE: encryption that is safe only if nobody tampers with a ciphertext ----------------- */

static polynomial dot_product(const polynomial f_hat[K], const polynomial g_hat[K]) {
    polynomial sum = {{0}};
    for (int i = 0; i < K; i++) {
        sum = polynomial_add(sum, multiply_ntts(f_hat[i], g_hat[i]));
    }
    return sum;
}

/* Algorithm 13 */
static void pke_keygen(const uint8_t d[BYTES], ml_kem_ek *ek, ml_kem_dk *dk) {
    const uint8_t k = K;
    uint8_t sigma[BYTES];
    hash_g(d, &k, 1, ek->rho, sigma);

    polynomial s_hat[K];
    for (int i = 0; i < K; i++) {
        s_hat[i] = ntt(noise(sigma, i));
        byte_encode(12, s_hat[i], dk->s_hat[i]);
    }
    for (int i = 0; i < K; i++) {
        polynomial row[K];
        for (int j = 0; j < K; j++) {
            row[j] = a_hat_at(ek->rho, i, j);
        }
        const polynomial e_hat = ntt(noise(sigma, K + i));
        byte_encode(12, polynomial_add(dot_product(row, s_hat), e_hat), ek->t_hat[i]);
    }
}

/* Algorithm 14 */
static void pke_encrypt(const ml_kem_ek *ek, const uint8_t m[BYTES], const uint8_t r[BYTES],
                        ml_kem_ciphertext *c) {
    polynomial t_hat[K], y_hat[K];
    for (int i = 0; i < K; i++) {
        t_hat[i] = byte_decode(12, ek->t_hat[i]);
        y_hat[i] = ntt(noise(r, i));
    }
    for (int i = 0; i < K; i++) {
        polynomial column[K];
        for (int j = 0; j < K; j++) {
            column[j] = a_hat_at(ek->rho, j, i);
        }
        const polynomial e1 = noise(r, K + i);
        const polynomial u = polynomial_add(inverse_ntt(dot_product(column, y_hat)), e1);
        byte_encode(ML_KEM_DU, compress(ML_KEM_DU, u), c->c1[i]);
    }
    const polynomial e2 = noise(r, 2 * K);
    const polynomial mu = decompress(1, byte_decode(1, m));
    const polynomial v =
        polynomial_add(inverse_ntt(dot_product(t_hat, y_hat)), polynomial_add(e2, mu));
    byte_encode(ML_KEM_DV, compress(ML_KEM_DV, v), c->c2);
}

/* Algorithm 15 */
static void pke_decrypt(const ml_kem_dk *dk, const ml_kem_ciphertext *c, uint8_t m[BYTES]) {
    polynomial s_hat[K], u_hat[K];
    for (int i = 0; i < K; i++) {
        s_hat[i] = byte_decode(12, dk->s_hat[i]);
        u_hat[i] = ntt(decompress(ML_KEM_DU, byte_decode(ML_KEM_DU, c->c1[i])));
    }
    const polynomial v = decompress(ML_KEM_DV, byte_decode(ML_KEM_DV, c->c2));
    const polynomial w = polynomial_subtract(v, inverse_ntt(dot_product(s_hat, u_hat)));
    byte_encode(1, compress(1, w), m);
}

/* ---- ML-KEM ---------------------------------------------------------------------------------- */

/* Algorithm 16 */
void ml_kem_keygen(const uint8_t d[BYTES], const uint8_t z[BYTES], ml_kem_ek *ek, ml_kem_dk *dk) {
    pke_keygen(d, ek, dk);
    dk->ek = *ek;
    hash_h(ek, dk->h);
    memcpy(dk->z, z, BYTES);
}

/* Section 7.2. Decoding reduces, so a coefficient that is too large does not come back the same. */
static bool passes_modulus_check(const ml_kem_ek *ek) {
    ml_kem_ek test = *ek;
    for (int i = 0; i < K; i++) {
        byte_encode(12, byte_decode(12, ek->t_hat[i]), test.t_hat[i]);
    }
    return memcmp(&test, ek, sizeof test) == 0;
}

/* Algorithm 17 */
bool ml_kem_encaps(const ml_kem_ek *ek, const uint8_t m[BYTES], ml_kem_ciphertext *c,
                   uint8_t shared_secret[BYTES]) {
    if (!passes_modulus_check(ek)) {
        return false;
    }
    uint8_t h[BYTES], r[BYTES];
    hash_h(ek, h);
    hash_g(m, h, BYTES, shared_secret, r);
    pke_encrypt(ek, m, r, c);
    return true;
}

/* Section 7.3 */
static bool passes_hash_check(const ml_kem_dk *dk) {
    uint8_t test[BYTES];
    hash_h(&dk->ek, test);
    return memcmp(test, dk->h, BYTES) == 0;
}

/* Algorithm 18. The message decides all of an honest ciphertext, so encrypting it again shows any
 * tampering. That gets a secret which looks random, since an error would tell the sender something.
 */
bool ml_kem_decaps(const ml_kem_dk *dk, const ml_kem_ciphertext *c, uint8_t shared_secret[BYTES]) {
    if (!passes_hash_check(dk)) {
        return false;
    }
    uint8_t m[BYTES], r[BYTES];
    ml_kem_ciphertext again;
    pke_decrypt(dk, c, m);
    hash_g(m, dk->h, BYTES, shared_secret, r);
    pke_encrypt(&dk->ek, m, r, &again);
    if (memcmp(&again, c, sizeof again) != 0) {
        hash_j(dk->z, c, shared_secret);
    }
    return true;
}
