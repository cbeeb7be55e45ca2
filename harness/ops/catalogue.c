/* The words by which vector files name algorithms, ours and others. */
#include <ctype.h>

#include "harness/ops/algorithm.h"
#include "harness/ops/hash/hashes.h"
#include "harness/ops/rsa/rsa.h"

enum meaning { MEANS_CIPHER, MEANS_HASH, MEANS_OTHER_HASH, MEANS_OTHER };

/* A word matches the start of one in the text, as in "gcmDecrypt128"; with a final $, all of it. */
static const struct keyword {
    const char *word;
    enum meaning meaning;
    uint32_t algorithm;
    const char *reason;
} keywords[] = {
#define OTHER_HASH(word, name) {word, MEANS_OTHER_HASH, 0, "another hash: " name}
#define HASH(algorithm, hmac, name, other)                                                         \
    {name, MEANS_HASH, algorithm, NULL}, {other, MEANS_HASH, algorithm, NULL},
#define OTHER(word, name) {word, MEANS_OTHER, 0, "another algorithm: " name}
    {"ecb", MEANS_CIPHER, CB_AES_ECB_ENC, NULL},
    {"cbc", MEANS_CIPHER, CB_AES_CBC_ENC, NULL},
    {"ctr", MEANS_CIPHER, CB_AES_CTR, NULL},
    {"counter$", MEANS_CIPHER, CB_AES_CTR, NULL},
    {"gcm", MEANS_CIPHER, CB_AES_GCM_ENC, NULL},
    {"chacha20poly1305", MEANS_CIPHER, CB_CHACHA20_POLY1305_ENC, NULL},
    {"chacha20 poly1305", MEANS_CIPHER, CB_CHACHA20_POLY1305_ENC, NULL},
    OTHER_HASH("sha512224", "SHA-512/224"),
    OTHER_HASH("sha512256", "SHA-512/256"),
    OTHER_HASH("sha2512224", "SHA-512/224"),
    OTHER_HASH("sha2512256", "SHA-512/256"),
    EACH_HASH(HASH) OTHER_HASH("sha224", "SHA-224"),
    OTHER_HASH("sha2224", "SHA-224"),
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
    OTHER("xchacha", "XChaCha20"),
    OTHER("poly1305", "Poly1305"),
    OTHER("pss$", "RSA-PSS"),
    OTHER("siggenpss", "RSA-PSS"),
    OTHER("sigverpss", "RSA-PSS"),
    OTHER("oaep", "RSA-OAEP"),
    OTHER("x931", "ANSI X9.31"),
    OTHER("keygen", "key generation"),
    OTHER("dsa$", "DSA"),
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
        if (i > 0 && isdigit((unsigned char)word[i]) && *text && strchr("-_./ ", *text)) {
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
    if (keyword->meaning == MEANS_CIPHER && !subject->cipher) {
        subject->cipher = keyword->algorithm;
    } else if (keyword->meaning == MEANS_HASH && !hash_known) {
        subject->hash = keyword->algorithm;
    } else if (keyword->meaning == MEANS_OTHER_HASH && !hash_known) {
        subject->other_hash = keyword->reason;
    } else if (keyword->meaning == MEANS_OTHER && !subject->other &&
               !(subject->cipher == CB_CHACHA20_POLY1305_ENC &&
                 name_matches("chacha|poly1305", keyword->word))) {
        subject->other = keyword->reason;
    }
}

static void learn_from_words(struct subject *subject, const char *text) {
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
        subject->has_verdicts |= starts_with(at, "sigver");
        subject->monte_carlo |= starts_with(at, "mct$") || starts_with(at, "monte$") ||
                                starts_with(at, "ecbmct") || starts_with(at, "cbcmct");
    }
}

static bool has_answer(struct reader *r) {
    const bool decrypts = reader_says(r, "direction", "decrypt");
    return reader_find(r, "md|mac|testPassed|resultsArray") ||
           (reader_find(r, "direction") && reader_find(r, decrypts ? "pt" : "ct|tag")) ||
           (reader_says(r, "mode", "sigGen") && reader_find(r, "signature|r")) ||
           (reader_says(r, "mode", "keyGen") && reader_find(r, "ek|qx")) ||
           (reader_says(r, "mode", "encapDecap") && reader_find(r, "k")) ||
           (reader_says(r, "algorithm", "KAS*") && reader_says(r, "testType", "AFT") &&
            reader_find(r, "z|hashZ"));
}

const struct catalogue *vector_catalogue(void) {
#define PLACE(family, number) NULL,
    static const struct layout *layouts[] = {EACH_FAMILY(PLACE) NULL};
    static const struct catalogue catalogue = {
        .layouts = layouts,
        .cavp_names =
            "Plaintext|PT|Ciphertext|CT|Len|Msg|MD|Klen|Tlen|Mac|SHAAlg|S|Result|EM|c|k|"
            "Qx|Qy|R|QCAVS[xy]|Q[se]CAVS[xy]|QIUT[xy]|Q[se]IUT[xy]|dIUT|d[se]IUT|d[se]CAVS|"
            "Z|ZIUT|CAVSHashZZ|INPUT_SCALAR|INPUT_U|OUTPUT_U|pk|sk|ss|ss_n|ct_n",
        .cavp_titles = "P-[0-9]*|K-[0-9]*|B-[0-9]*|E[A-E] - *",
        .cavp_sections = "ENCRYPT|DECRYPT|L|IVlen|PTlen|AADlen|Taglen",
        .only_in_records = "Count|?len|Len|SHAAlg|EM|Case",
        .only_in_stanzas = "Input|Out|Output|*Signature|PrivateKey|PublicKey|PKCS8|ModExp",
        .learn = learn_from_words,
        .has_answer = has_answer,
        .read_own_syntax = read_rsa_labs};
    for (size_t i = 0; families[i].number; i++) {
        layouts[i] = families[i].formats->layouts;
    }
    return &catalogue;
}
