#include "harness/formats/libcrypto.h"

#include <openssl/bn.h>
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

BIGNUM *libcrypto_number(cb_bytes bytes) {
    BIGNUM *number = BN_bin2bn(bytes.data, (int)bytes.len, NULL);
    libcrypto_must(number != NULL);
    return number;
}

cb_bytes libcrypto_bytes(struct arena *arena, BIGNUM *number) {
    uint8_t *data = arena_alloc(arena, (size_t)BN_num_bytes(number), 1);
    const cb_bytes bytes = {data, (uint64_t)BN_bn2bin(number, data)};
    BN_free(number);
    return bytes;
}

cb_bytes libcrypto_power(struct arena *arena, cb_bytes base, cb_bytes exponent, cb_bytes modulus) {
    BN_CTX *scratch = BN_CTX_new();
    BIGNUM *power = BN_new(), *b = libcrypto_number(base), *e = libcrypto_number(exponent);
    BIGNUM *n = libcrypto_number(modulus);
    libcrypto_must(scratch && power && BN_mod_exp(power, b, e, n, scratch));
    BN_free(b);
    BN_free(e);
    BN_free(n);
    BN_CTX_free(scratch);
    return number_widened(arena, libcrypto_bytes(arena, power), modulus.len);
}

cb_bytes libcrypto_product(struct arena *arena, cb_bytes a, cb_bytes b) {
    BN_CTX *scratch = BN_CTX_new();
    BIGNUM *product = libcrypto_number(a), *factor = libcrypto_number(b);
    libcrypto_must(scratch && BN_mul(product, product, factor, scratch));
    BN_free(factor);
    BN_CTX_free(scratch);
    return libcrypto_bytes(arena, product);
}

cb_bytes libcrypto_decimal(struct arena *arena, const char *digits) {
    BIGNUM *number = NULL;
    libcrypto_must(BN_dec2bn(&number, digits) > 0);
    return libcrypto_bytes(arena, number);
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
