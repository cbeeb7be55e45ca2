#include "harness/ops/kem/ml_kem.h"

#include <openssl/evp.h>

/* Of a seed and up to two bytes after it. */
static void squeeze(const EVP_MD *hash, const uint8_t *seed, const uint8_t *suffix,
                    size_t suffix_len, uint8_t *out, size_t len) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    libcrypto_must(
        context && EVP_DigestInit(context, hash) && EVP_DigestUpdate(context, seed, SEED_BYTES) &&
        EVP_DigestUpdate(context, suffix, suffix_len) &&
        (EVP_MD_get_flags(hash) & EVP_MD_FLAG_XOF ? EVP_DigestFinalXOF(context, out, len)
                                                  : EVP_DigestFinal(context, out, NULL)));
    EVP_MD_CTX_free(context);
}

void put_coefficient(uint8_t *vector, size_t index, unsigned value) {
    uint8_t *at = vector + 3 * index / 2;
    const unsigned shift = index % 2 * 4;
    const unsigned pair = ((at[0] | at[1] << 8) & ~(0xfffU << shift)) | value << shift;
    at[0] = (uint8_t)pair;
    at[1] = (uint8_t)(pair >> 8);
}

void expand_seed(uint8_t rho_and_sigma[2 * SEED_BYTES], const uint8_t d[SEED_BYTES]) {
    squeeze(EVP_sha3_512(), d, &(uint8_t){RANK}, 1, rho_and_sigma, 2 * (size_t)SEED_BYTES);
}

bool needs_fourth_block(const uint8_t rho[SEED_BYTES], unsigned entry) {
    uint8_t stream[3 * 168] = {0};
    squeeze(EVP_shake128(), rho, (const uint8_t[]){entry % RANK, entry / RANK}, 2, stream,
            sizeof stream);
    unsigned accepted = 0;
    for (const uint8_t *at = stream; at < stream + sizeof stream; at += 3) {
        accepted += ((at[0] | at[1] << 8) % 4096 < Q) + ((at[1] >> 4 | at[2] << 4) < Q);
    }
    return accepted < 256;
}

cb_bytes join_dk(struct arena *arena, const uint8_t s[VECTOR_BYTES], cb_bytes ek,
                 const uint8_t z[SEED_BYTES]) {
    uint8_t *dk = arena_alloc(arena, DK_BYTES, 1);
    memcpy(mempcpy(dk, s, VECTOR_BYTES), ek.data, EK_BYTES);
    libcrypto_must(EVP_Digest(ek.data, EK_BYTES, dk + DK_HASH_AT, NULL, EVP_sha3_256(), NULL));
    memcpy(dk + DK_HASH_AT + SEED_BYTES, z, SEED_BYTES);
    return (cb_bytes){dk, DK_BYTES};
}

/* The NTT by its definition: each pair of coefficients is the polynomial modulo X^2 - root, where
 * the roots are the odd powers of 17, in bit-reversed order. */
cb_bytes dk_of_seed(struct arena *arena, cb_bytes seed, cb_bytes ek) {
    uint8_t seeds[2 * SEED_BYTES], noise[128], s[VECTOR_BYTES] = {0};
    expand_seed(seeds, seed.data);
    for (size_t row = 0; row < RANK; row++) {
        squeeze(EVP_shake256(), seeds + SEED_BYTES, &(uint8_t){row}, 1, noise, sizeof noise);
        for (unsigned power = 0, root = 17; power < 128; power++, root = root * 17 * 17 % Q) {
            size_t place = 0;
            for (int bit = 0; bit < 7; bit++) {
                place = place << 1 | (power >> bit & 1);
            }
            for (size_t odd = 0; odd < 2; odd++) {
                unsigned sum = 0;
                for (size_t i = sizeof noise; i-- > 0;) {
                    const unsigned bits = noise[i] >> 4 * odd;
                    sum = (sum * root + Q + (bits & 1) + (bits >> 1 & 1) - (bits >> 2 & 1) -
                           (bits >> 3 & 1)) %
                          Q;
                }
                put_coefficient(s, 256 * row + 2 * place + odd, sum);
            }
        }
    }
    return join_dk(arena, s, ek, seed.data + SEED_BYTES);
}
