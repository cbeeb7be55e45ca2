/* What each algorithm takes and gives: the one table that a new operation extends. The programs
 * read it too, so that they need no list of their own. */
#ifndef HARNESS_CORE_OPS_H
#define HARNESS_CORE_OPS_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

#define BLOCK_BYTES 16
#define MIN_TAG_BYTES 4

enum key_kind {
    KEY_NONE,
    KEY_AES,
    KEY_GHASH,
    KEY_HMAC,
    KEY_RSA_PRIVATE,
    KEY_RSA_PUBLIC,
    KEY_MODEXP
};
enum iv_kind { IV_NONE, IV_BLOCK, IV_BLOCK_OR_NONE, IV_NOT_EMPTY };

struct algorithm {
    uint32_t id;
    const char *prefix, *suffix; /* of the name; between them go the bits, unless suffix is NULL */
    enum key_kind key;
    enum iv_kind iv;
    bool whole_blocks;
    bool authenticated;    /* takes AAD and a tag */
    uint32_t digest_bytes; /* 0 unless the output has one fixed length */
};

/* NULL unless both the algorithm and its size exist. */
const struct algorithm *algorithm_of(cb_op op);

/* RSA and modexp, whose input and output are numbers as long as the modulus. */
static inline bool works_on_numbers(const struct algorithm *algorithm) {
    return algorithm->key == KEY_RSA_PRIVATE || algorithm->key == KEY_RSA_PUBLIC ||
           algorithm->key == KEY_MODEXP;
}

static inline uint64_t op_key_bytes(cb_op op) {
    return (CB_OP_BITS(op) + 7) / 8;
}

/* A big-endian number without its leading zero bytes. */
static inline cb_bytes significant_bytes(cb_bytes number) {
    while (number.len > 0 && number.data[0] == 0) {
        number.data++;
        number.len--;
    }
    return number;
}

static inline uint64_t significant_bits(cb_bytes number) {
    number = significant_bytes(number);
    return number.len ? 8 * (number.len - 1) + 32 - (uint64_t)__builtin_clz(number.data[0]) : 0;
}

#endif
