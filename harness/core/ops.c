#include "harness/core/ops.h"

#include <cipherbed/backend.h>
#include <stdlib.h>
#include <strings.h>

static const struct algorithm algorithms[] = {
    {CB_AES_ECB_ENC, "aes-", "-ecb-enc", KEY_AES, IV_NONE, .whole_blocks = true},
    {CB_AES_ECB_DEC, "aes-", "-ecb-dec", KEY_AES, IV_NONE, .whole_blocks = true},
    {CB_AES_CBC_ENC, "aes-", "-cbc-enc", KEY_AES, IV_BLOCK, .whole_blocks = true},
    {CB_AES_CBC_DEC, "aes-", "-cbc-dec", KEY_AES, IV_BLOCK, .whole_blocks = true},
    {CB_AES_CTR, "aes-", "-ctr", KEY_AES, .iv = IV_BLOCK},
    {CB_AES_GCM_ENC, "aes-", "-gcm-enc", KEY_AES, IV_NOT_EMPTY, .authenticated = true},
    {CB_AES_GCM_DEC, "aes-", "-gcm-dec", KEY_AES, IV_NOT_EMPTY, .authenticated = true},
    {CB_GHASH, "ghash", NULL, KEY_GHASH, IV_BLOCK_OR_NONE, .digest_bytes = 16},
    {CB_SHA1, "sha1", NULL, KEY_NONE, IV_NONE, .digest_bytes = 20},
    {CB_SHA256, "sha256", NULL, KEY_NONE, IV_NONE, .digest_bytes = 32},
    {CB_HMAC_SHA1, "hmac-sha1", NULL, KEY_HMAC, IV_NONE, .digest_bytes = 20},
    {CB_HMAC_SHA256, "hmac-sha256", NULL, KEY_HMAC, IV_NONE, .digest_bytes = 32},
    {CB_RSA_PRIVATE, "rsa-", "-private", KEY_RSA_PRIVATE, .iv = IV_NONE},
    {CB_RSA_PUBLIC, "rsa-", "-public", KEY_RSA_PUBLIC, .iv = IV_NONE},
    {CB_MODEXP, "modexp-", "", KEY_MODEXP, .iv = IV_NONE},
};

struct sizes {
    uint32_t min, max, step;
    const char *in_words;
    uint32_t usual_count, usual[4];
};

static const struct sizes *sizes_of(const struct algorithm *algorithm) {
    static const struct sizes none = {0, 0, 1, "", 1, {0}};
    static const struct sizes aes = {128, 256, 64, "128, 192 or 256", 3, {128, 192, 256}};
    static const struct sizes rsa = {
        CB_MIN_RSA_BITS, CB_MAX_NUMBER_BITS, 1, "512 to 8192", 4, {1024, 2048, 3072, 4096}};
    static const struct sizes modexp = {1, CB_MAX_NUMBER_BITS, 1, "1 to 8192", 2, {1024, 2048}};
    if (works_on_numbers(algorithm)) {
        return algorithm->key == KEY_MODEXP ? &modexp : &rsa;
    }
    return algorithm->key == KEY_AES ? &aes : &none;
}

static bool in_steps(uint64_t bits, uint32_t min, uint32_t max, uint32_t step) {
    return bits >= min && bits <= max && (step <= 1 || (bits - min) % step == 0);
}

static bool has_size(const struct algorithm *algorithm, uint64_t bits) {
    const struct sizes *sizes = sizes_of(algorithm);
    return in_steps(bits, sizes->min, sizes->max, sizes->step);
}

const struct algorithm *algorithm_of(cb_op op) {
    for (size_t i = 0; i < CB_COUNT(algorithms); i++) {
        if (algorithms[i].id == CB_OP_ALGORITHM(op)) {
            return has_size(&algorithms[i], CB_OP_BITS(op)) ? &algorithms[i] : NULL;
        }
    }
    return NULL;
}

static bool name_matches(const struct algorithm *algorithm, const char *name, uint64_t *bits) {
    const size_t prefix_len = strlen(algorithm->prefix);
    if (strncasecmp(name, algorithm->prefix, prefix_len) != 0) {
        return false;
    }
    name += prefix_len;
    *bits = 0;
    if (!algorithm->suffix) {
        return *name == '\0';
    }
    if (*name < '0' || *name > '9') {
        return false;
    }
    char *end;
    *bits = strtoull(name, &end, 10);
    return strcasecmp(end, algorithm->suffix) == 0;
}

cb_status cb_op_parse(const char *name, cb_op *op, cb_error *error) {
    if (!name || !op) {
        return cb_fail(error, CB_BAD_ARGUMENT, "cb_op_parse was given a null pointer");
    }
    for (size_t i = 0; i < CB_COUNT(algorithms); i++) {
        const struct algorithm *algorithm = &algorithms[i];
        uint64_t bits;
        if (!name_matches(algorithm, name, &bits)) {
            continue;
        }
        if (!has_size(algorithm, bits)) {
            const bool past_limit = works_on_numbers(algorithm) && bits > CB_MAX_NUMBER_BITS;
            return cb_fail(error, past_limit ? CB_TOO_LARGE : CB_BAD_ARGUMENT,
                           "%s: the size must be %s bits", name, sizes_of(algorithm)->in_words);
        }
        *op = CB_OP(algorithm->id, bits);
        return CB_OK;
    }
    return cb_fail(error, CB_NOT_FOUND, "unknown operation '%s'", name);
}

const char *cb_op_name(cb_op op, char name[CB_OP_NAME_SIZE]) {
    const struct algorithm *algorithm = algorithm_of(op);
    if (algorithm && algorithm->suffix) {
        (void)snprintf(name, CB_OP_NAME_SIZE, "%s%u%s", algorithm->prefix, (unsigned)CB_OP_BITS(op),
                       algorithm->suffix);
    } else {
        (void)snprintf(name, CB_OP_NAME_SIZE, "%s", algorithm ? algorithm->prefix : "unknown");
    }
    return name;
}

cb_op cb_op_at(uint32_t index) {
    for (size_t i = 0; i < CB_COUNT(algorithms); i++) {
        const struct sizes *sizes = sizes_of(&algorithms[i]);
        if (index < sizes->usual_count) {
            return CB_OP(algorithms[i].id, sizes->usual[index]);
        }
        index -= sizes->usual_count;
    }
    return 0;
}

uint64_t cb_op_output_length(cb_op op, uint64_t in_len) {
    const struct algorithm *algorithm = algorithm_of(op);
    if (!algorithm) {
        return 0;
    }
    if (works_on_numbers(algorithm)) {
        return op_key_bytes(op);
    }
    return algorithm->digest_bytes ? algorithm->digest_bytes : in_len;
}

const cb_capability *cb_find_capability(const cb_info *info, cb_op op) {
    for (uint64_t i = 0; info && i < info->capability_count; i++) {
        const cb_capability *capability = &info->capabilities[i];
        if (capability->algorithm == CB_OP_ALGORITHM(op) &&
            in_steps(CB_OP_BITS(op), capability->min_bits, capability->max_bits,
                     capability->step_bits)) {
            return capability;
        }
    }
    return NULL;
}
