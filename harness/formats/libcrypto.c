#include "harness/formats/libcrypto.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdlib.h>

#include "harness/util/terminal.h"

void libcrypto_must(bool succeeded) {
    if (!succeeded) {
        exit(complain("libcrypto failed, perhaps for lack of memory"));
    }
}

cb_bytes libcrypto_aes_cbc(struct arena *arena, bool encrypt, cb_bytes key, const uint8_t iv[16],
                           cb_bytes in) {
    const EVP_CIPHER *cipher = key.len == 16   ? EVP_aes_128_cbc()
                               : key.len == 24 ? EVP_aes_192_cbc()
                                               : EVP_aes_256_cbc();
    uint8_t *out = arena_alloc(arena, in.len + 16, 1);
    int written = 0;
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    libcrypto_must(context && EVP_CipherInit(context, cipher, key.data, iv, encrypt) &&
                   EVP_CIPHER_CTX_set_padding(context, 0) &&
                   EVP_CipherUpdate(context, out, &written, in.data, (int)in.len));
    EVP_CIPHER_CTX_free(context);
    return (cb_bytes){out, in.len};
}

static const EVP_MD *hash_of(cb_op op) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    return algorithm == CB_SHA1 || algorithm == CB_HMAC_SHA1 ? EVP_sha1() : EVP_sha256();
}

cb_bytes libcrypto_hmac(struct arena *arena, cb_op op, cb_bytes key, cb_bytes in) {
    uint8_t *out = arena_alloc(arena, EVP_MAX_MD_SIZE, 1);
    libcrypto_must(HMAC(hash_of(op), key.data, (int)key.len, in.data, in.len, out, NULL) != NULL);
    return (cb_bytes){out, cb_op_output_length(op, 0)};
}

cb_bytes libcrypto_sha(struct arena *arena, cb_op op, cb_bytes unit, uint64_t len) {
    const size_t stride = unit.len * (1 + 65536 / unit.len);
    uint8_t *repeated = xcalloc(stride, 1), *out = arena_alloc(arena, EVP_MAX_MD_SIZE, 1);
    for (size_t i = 0; i < stride; i++) {
        repeated[i] = unit.data[i % unit.len];
    }
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    libcrypto_must(context && EVP_DigestInit(context, hash_of(op)));
    for (uint64_t at = 0; at < len; at += stride) {
        libcrypto_must(EVP_DigestUpdate(context, repeated, len - at < stride ? len - at : stride));
    }
    libcrypto_must(EVP_DigestFinal(context, out, NULL));
    EVP_MD_CTX_free(context);
    free(repeated);
    return (cb_bytes){out, cb_op_output_length(op, 0)};
}
