/* MGF1 and the checks of padding have only deprecated interfaces. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "tls/provider/rsa_padding.h"

#include <openssl/objects.h>
#include <openssl/rsa.h>
#include <stdlib.h>
#include <string.h>

#include "tls/provider/algorithms.h"
#include "tls/provider/builtin.h"
#include "tls/provider/masks.h"

enum { DER_OCTETS = 4, DER_NULL = 5, DER_OID = 6, DER_SEQUENCE = 0x30, DER_LONGEST_SHORT = 127 };
enum { DIGEST_INFO_OVERHEAD = 10, PSS_TRAILER = 0xbc };

bool pad_pkcs1_signature(uint8_t *block, size_t len, const EVP_MD *hash, cb_bytes digest) {
    const int type = hash ? EVP_MD_get_type(hash) : NID_undef;
    const bool wrapped = hash && type != NID_md5_sha1;
    /* For SM3 alone, OpenSSL writes and expects the identifier of the signature. */
    const ASN1_OBJECT *oid =
        wrapped ? OBJ_nid2obj(type == NID_sm3 ? NID_sm3WithRSAEncryption : type) : NULL;
    const size_t oid_len = OBJ_length(oid);
    const size_t info_len = digest.len + (wrapped ? DIGEST_INFO_OVERHEAD + oid_len : 0);
    if (wrapped && (!oid_len || info_len - 2 > DER_LONGEST_SHORT)) {
        return REFUSE(DIGEST_NOT_ALLOWED);
    }
    if (info_len + RSA_PKCS1_PADDING_SIZE > len) {
        return REFUSE(KEY_SIZE_TOO_SMALL);
    }
    uint8_t *at = block + len - info_len;
    memset(block, 0xff, len);
    block[0] = at[-1] = 0;
    block[1] = 1;
    if (wrapped) {
        const uint8_t before[] = {DER_SEQUENCE, (uint8_t)(info_len - 2),
                                  DER_SEQUENCE, (uint8_t)(oid_len + 4),
                                  DER_OID,      (uint8_t)oid_len};
        const uint8_t after[] = {DER_NULL, 0, DER_OCTETS, (uint8_t)digest.len};
        at = mempcpy(at, before, sizeof before);
        at = mempcpy(at, OBJ_get0_data(oid), oid_len);
        at = mempcpy(at, after, sizeof after);
    }
    if (digest.len) {
        memcpy(at, digest.data, digest.len);
    }
    return true;
}

/* SIZE_MAX for a name that it does not know. */
static size_t salt_length(const char *salt, size_t digest_len, size_t most) {
    if (strcmp(salt, "digest") == 0) {
        return digest_len;
    }
    if (strcmp(salt, "auto-digestmax") == 0) {
        return digest_len < most ? digest_len : most;
    }
    if (strcmp(salt, "max") == 0 || strcmp(salt, "auto") == 0) {
        return most;
    }
    char *end;
    const size_t number = strtoul(salt, &end, 10);
    return end != salt && !*end ? number : SIZE_MAX;
}

static bool hash_salted(const EVP_MD *hash, cb_bytes digest, cb_bytes salt, uint8_t *out) {
    static const uint8_t zeros[8];
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    const bool done = state && EVP_DigestInit_ex(state, hash, NULL) &&
                      EVP_DigestUpdate(state, zeros, sizeof zeros) &&
                      EVP_DigestUpdate(state, digest.data, digest.len) &&
                      EVP_DigestUpdate(state, salt.data, salt.len) &&
                      EVP_DigestFinal_ex(state, out, NULL);
    EVP_MD_CTX_free(state);
    return done;
}

bool pad_pss(uint8_t *block, size_t bits, const EVP_MD *hash, const EVP_MD *mask_hash,
             const char *salt, cb_bytes digest) {
    /* The encoding has one bit fewer than the modulus, which can cost it a whole byte. */
    const size_t len = (bits + 6) / 8;
    block[0] = 0;
    uint8_t *encoded = block + (bits + 7) / 8 - len, salt_bytes[CB_MAX_NUMBER_BYTES];
    if (len < digest.len + 2) {
        return REFUSE(KEY_SIZE_TOO_SMALL);
    }
    const size_t masked_len = len - digest.len - 1;
    const size_t salt_len = salt_length(salt, digest.len, masked_len - 1);
    if (salt_len >= masked_len) {
        return REFUSE(INVALID_SALT_LENGTH);
    }
    uint8_t *seed = encoded + masked_len, *salt_at = seed - salt_len;
    if ((salt_len && !builtin_random(salt_bytes, salt_len)) ||
        !hash_salted(hash, digest, (cb_bytes){salt_bytes, salt_len}, seed) ||
        PKCS1_MGF1(encoded, (long)masked_len, seed, (long)digest.len, mask_hash) != 0) {
        return false;
    }
    salt_at[-1] ^= 1;
    for (size_t i = 0; i < salt_len; i++) {
        salt_at[i] ^= salt_bytes[i];
    }
    encoded[0] &= 0xff >> (8 * len - (bits - 1));
    encoded[len - 1] = PSS_TRAILER;
    return true;
}

bool unpad_pkcs1(const uint8_t *block, size_t len, uint8_t *message, size_t *message_len) {
    const int found = RSA_padding_check_PKCS1_type_2(message, (int)len, block, (int)len, (int)len);
    const uint64_t good = mask_equal((unsigned)found >> 31, 0);
    *message_len = mask_select(good, (unsigned)found, *message_len);
    return good & 1;
}

bool unpad_oaep(const uint8_t *block, size_t len, const EVP_MD *hash, const EVP_MD *mask_hash,
                cb_bytes label, uint8_t *message, size_t *message_len) {
    const int found = RSA_padding_check_PKCS1_OAEP_mgf1(
        message, (int)len, block, (int)len, (int)len, label.data, (int)label.len, hash, mask_hash);
    const uint64_t good = mask_equal((unsigned)found >> 31, 0);
    *message_len = mask_select(good, (unsigned)found, *message_len);
    return good & 1;
}

bool unpad_premaster(const uint8_t *block, size_t len, unsigned version, unsigned other_version,
                     uint8_t premaster[PREMASTER_BYTES]) {
    if (!builtin_random(premaster, PREMASTER_BYTES)) {
        return false;
    }
    const uint8_t *secret = block + len - PREMASTER_BYTES;
    const unsigned claimed = (unsigned)secret[0] << 8 | secret[1];
    uint64_t good = mask_equal(block[0], 0) & mask_equal(block[1], 2) & mask_equal(secret[-1], 0);
    for (const uint8_t *filler = block + 2; filler < secret - 1; filler++) {
        good &= ~mask_equal(*filler, 0);
    }
    good &=
        mask_equal(claimed, version) | mask_equal(claimed, other_version ? other_version : version);
    for (size_t i = 0; i < PREMASTER_BYTES; i++) {
        premaster[i] = (uint8_t)mask_select(good, secret[i], premaster[i]);
    }
    return true;
}
