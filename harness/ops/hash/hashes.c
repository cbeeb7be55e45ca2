#include "harness/ops/hash/hashes.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#define ROW(...) {__VA_ARGS__},
const struct hash hashes[] = {EACH_HASH(ROW){0}};

const struct hash *hash_of(uint32_t algorithm) {
    const struct hash *hash = hashes;
    while (hash->algorithm && hash->algorithm != algorithm && hash->hmac != algorithm) {
        hash++;
    }
    return hash;
}

uint32_t hash_named(const char *text) {
    char name[MAX_ALGORITHM_NAME] = "";
    append_name(name, text);
    const struct hash *hash = hashes;
    while (hash->algorithm && strcasecmp(name, hash->name) != 0 &&
           strcasecmp(name, hash->other_name) != 0) {
        hash++;
    }
    return hash->algorithm;
}

cb_bytes hash_digest(struct arena *arena, uint32_t algorithm, cb_bytes unit, uint64_t len) {
    const size_t stride = len > unit.len ? unit.len * (1 + 65536 / unit.len) : len;
    uint8_t *repeated = xcalloc(stride, 1), *out = arena_alloc(arena, EVP_MAX_MD_SIZE, 1);
    for (size_t i = 0; i < stride; i++) {
        repeated[i] = unit.data[i % unit.len];
    }
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    libcrypto_must(context &&
                   EVP_DigestInit(context, EVP_get_digestbyname(hash_of(algorithm)->name)));
    for (uint64_t at = 0; at < len; at += stride) {
        libcrypto_must(EVP_DigestUpdate(context, repeated, MIN(len - at, stride)));
    }
    libcrypto_must(EVP_DigestFinal(context, out, NULL));
    EVP_MD_CTX_free(context);
    free(repeated);
    return (cb_bytes){out, cb_op_output_length(CB_OP(algorithm, 0), 0)};
}

cb_bytes digest_named(struct arena *arena, const char *name, cb_bytes message) {
    uint8_t *digest = arena_alloc(arena, EVP_MAX_MD_SIZE, 1);
    EVP_MD *hash = EVP_MD_fetch(
        NULL, name_matches("SHA-512???", name) ? arena_printf(arena, "SHA-512/%s", name + 7) : name,
        NULL);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    const bool is_xof =
        hash && EVP_MD_get_flags(hash) & EVP_MD_FLAG_XOF; /* FIPS 186-5 takes twice its strength */
    const int len = is_xof ? (EVP_MD_is_a(hash, "SHAKE128") ? 32 : 64)
                    : hash ? EVP_MD_get_size(hash)
                           : 0;
    const bool hashed = len > 0 && context && EVP_DigestInit(context, hash) &&
                        EVP_DigestUpdate(context, message.data, message.len) &&
                        (is_xof ? EVP_DigestFinalXOF(context, digest, (size_t)len)
                                : EVP_DigestFinal(context, digest, NULL));
    EVP_MD_CTX_free(context);
    EVP_MD_free(hash);
    return hashed ? (cb_bytes){digest, (uint64_t)len} : (cb_bytes){0};
}
