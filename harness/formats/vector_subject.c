#include "harness/formats/vector_subject.h"

#include <ctype.h>
#include <string.h>

#include "harness/util/memory.h"

enum meaning { MEANS_MODE, MEANS_HASH, MEANS_OTHER_HASH, MEANS_OTHER };

/* A word matches the start of one in the text, as in "gcmDecrypt128"; with a final $, all of it. */
static const struct keyword {
    const char *word;
    enum meaning meaning;
    uint32_t algorithm;
    const char *reason;
} keywords[] = {
#define OTHER_HASH(word, name) {word, MEANS_OTHER_HASH, 0, "another hash: " name}
#define OTHER(word, name) {word, MEANS_OTHER, 0, "another algorithm: " name}
    {"ecb", MEANS_MODE, CB_AES_ECB_ENC, NULL},
    {"cbc", MEANS_MODE, CB_AES_CBC_ENC, NULL},
    {"ctr", MEANS_MODE, CB_AES_CTR, NULL},
    {"counter$", MEANS_MODE, CB_AES_CTR, NULL},
    {"gcm", MEANS_MODE, CB_AES_GCM_ENC, NULL},
    {"sha1", MEANS_HASH, CB_SHA1, NULL},
    {"sha256", MEANS_HASH, CB_SHA256, NULL},
    {"sha2256", MEANS_HASH, CB_SHA256, NULL},
    OTHER_HASH("sha224", "SHA-224"),
    OTHER_HASH("sha384", "SHA-384"),
    OTHER_HASH("sha512", "SHA-512"),
    OTHER_HASH("sha3", "SHA-3"),
    OTHER_HASH("md5", "MD5"),
    OTHER_HASH("ripemd", "RIPEMD"),
    OTHER_HASH("blake2", "BLAKE2"),
    OTHER_HASH("sm3", "SM3"),
    OTHER("shake", "SHAKE"),
    OTHER("cfb", "CFB"),
    OTHER("ofb", "OFB"),
    OTHER("xts", "XTS"),
    OTHER("ccm", "CCM"),
    OTHER("ocb", "OCB"),
    OTHER("siv$", "SIV"),
    OTHER("xpn", "GCM-XPN"),
    OTHER("cmac", "CMAC"),
    OTHER("kw$", "key wrap"),
    OTHER("tkw$", "key wrap"),
    OTHER("kwp$", "key wrap"),
    OTHER("tdes", "Triple DES"),
    OTHER("3des", "Triple DES"),
    OTHER("tecb", "Triple DES"),
    OTHER("tcbc", "Triple DES"),
    OTHER("camellia", "Camellia"),
    OTHER("sm4", "SM4"),
    OTHER("seed cbc", "SEED"),
    OTHER("seed ecb", "SEED"),
    OTHER("idea cbc", "IDEA"),
    OTHER("idea ecb", "IDEA"),
    OTHER("xaes", "XAES"),
    OTHER("randnonce", "GCM with its nonce in the tag"),
    OTHER("rc2$", "RC2"),
    OTHER("rc4$", "RC4"),
    OTHER("arc4$", "RC4"),
    OTHER("aria$", "ARIA"),
    OTHER("blowfish", "Blowfish"),
    OTHER("cast5", "CAST5"),
    OTHER("chacha", "ChaCha20"),
    OTHER("poly1305", "Poly1305"),
    OTHER("pss$", "RSA-PSS"),
    OTHER("siggenpss", "RSA-PSS"),
    OTHER("sigverpss", "RSA-PSS"),
    OTHER("oaep", "RSA-OAEP"),
    OTHER("x931", "ANSI X9.31"),
    OTHER("keygen", "key generation"),
    OTHER("keypair", "key generation"),
    OTHER("dsa$", "DSA"),
    OTHER("ecdsa", "ECDSA"),
    OTHER("drbg", "DRBG"),
    OTHER("kdf", "key derivation"),
    OTHER("hkdf", "key derivation"),
};

/* Passes over punctuation before a digit, so that "SHA-1" is "sha1". */
static bool starts_with(const char *text, const char *word) {
    for (size_t i = 0; word[i]; i++, text++) {
        if (word[i] == '$') {
            return !isalpha((unsigned char)*text);
        }
        if (i > 0 && isdigit((unsigned char)word[i]) && *text && strchr("-_. ", *text)) {
            text++;
        }
        if (tolower((unsigned char)*text) != word[i] &&
            !(word[i] == ' ' && (*text == '-' || *text == '_'))) {
            return false;
        }
    }
    return true;
}

static void learn(struct subject *subject, const struct keyword *keyword) {
    const bool hash_known = subject->hash || subject->other_hash;
    if (keyword->meaning == MEANS_MODE && !subject->mode) {
        subject->mode = keyword->algorithm;
    } else if (keyword->meaning == MEANS_HASH && !hash_known) {
        subject->hash = keyword->algorithm;
    } else if (keyword->meaning == MEANS_OTHER_HASH && !hash_known) {
        subject->other_hash = keyword->reason;
    } else if (keyword->meaning == MEANS_OTHER && !subject->other) {
        subject->other = keyword->reason;
    }
}

void subject_learn_from_words(struct subject *subject, const char *text) {
    for (const char *at = text; *at; at++) {
        if (!isalnum((unsigned char)*at) || (at > text && isalpha((unsigned char)at[-1]))) {
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(keywords); i++) {
            if ((*at | 0x20) == keywords[i].word[0] && starts_with(at, keywords[i].word)) {
                learn(subject, &keywords[i]);
                break;
            }
        }
        subject->monte_carlo |= starts_with(at, "mct$") || starts_with(at, "monte$") ||
                                starts_with(at, "ecbmct") || starts_with(at, "cbcmct");
    }
}

static uint32_t mode_of(uint32_t algorithm) {
    switch (algorithm) {
    case CB_AES_ECB_ENC:
    case CB_AES_ECB_DEC:
        return CB_AES_ECB_ENC;
    case CB_AES_CBC_ENC:
    case CB_AES_CBC_DEC:
        return CB_AES_CBC_ENC;
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        return CB_AES_GCM_ENC;
    default:
        return algorithm == CB_AES_CTR ? CB_AES_CTR : 0;
    }
}

static uint32_t hash_of(uint32_t algorithm) {
    if (algorithm == CB_SHA1 || algorithm == CB_HMAC_SHA1) {
        return CB_SHA1;
    }
    return algorithm == CB_SHA256 || algorithm == CB_HMAC_SHA256 ? CB_SHA256 : 0;
}

static uint32_t the_only(uint32_t (*kind_of)(uint32_t), const cb_op *ops, uint64_t count) {
    uint32_t found = 0;
    for (uint64_t i = 0; i < count; i++) {
        const uint32_t kind = kind_of(CB_OP_ALGORITHM(ops[i]));
        if (kind && found && kind != found) {
            return 0;
        }
        found = kind ? kind : found;
    }
    return found;
}

void subject_learn_from_ops(struct subject *subject, const cb_op *ops, uint64_t count) {
    if (!subject->mode) {
        subject->mode = the_only(mode_of, ops, count);
    }
    if (!subject->hash && !subject->other_hash) {
        subject->hash = the_only(hash_of, ops, count);
    }
}
