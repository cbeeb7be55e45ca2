#include "harness/formats/key_file.h"

#include <cipherbed/backend.h>
#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <strings.h>

#include "harness/formats/text_lines.h"
#include "harness/util/file.h"
#include "harness/util/hex.h"

#define MAX_KEY_FILE_BYTES ((size_t)1 << 20)
#define DER_SEQUENCE 0x30
#define PEM_BEGIN "-----BEGIN "

static const struct part {
    const char *name, *openssl_name;
    size_t offset;
} parts[] = {
    {"n", OSSL_PKEY_PARAM_RSA_N, offsetof(cb_key_material, n)},
    {"e", OSSL_PKEY_PARAM_RSA_E, offsetof(cb_key_material, e)},
    {"d", OSSL_PKEY_PARAM_RSA_D, offsetof(cb_key_material, d)},
    {"p", OSSL_PKEY_PARAM_RSA_FACTOR1, offsetof(cb_key_material, p)},
    {"q", OSSL_PKEY_PARAM_RSA_FACTOR2, offsetof(cb_key_material, q)},
    {"dp", OSSL_PKEY_PARAM_RSA_EXPONENT1, offsetof(cb_key_material, dp)},
    {"dq", OSSL_PKEY_PARAM_RSA_EXPONENT2, offsetof(cb_key_material, dq)},
    {"qinv", OSSL_PKEY_PARAM_RSA_COEFFICIENT1, offsetof(cb_key_material, qinv)},
};

struct reading {
    struct arena *arena;
    cb_key_material *key;
    bool encrypted;
    cb_error why;
};

static cb_bytes *part_of(cb_key_material *key, const struct part *part) {
    return (cb_bytes *)((char *)key + part->offset);
}

static int note_encrypted(char *passphrase, int size, int writing, void *reading) {
    (void)passphrase, (void)size, (void)writing;
    ((struct reading *)reading)->encrypted = true;
    return -1;
}

static bool take_parts(struct reading *reading, const EVP_PKEY *decoded) {
    if (!EVP_PKEY_is_a(decoded, "RSA") && !EVP_PKEY_is_a(decoded, "RSA-PSS")) {
        cb_fail(&reading->why, CB_BAD_KEY, "the key is %s, not RSA",
                EVP_PKEY_get0_type_name(decoded));
        return false;
    }
    BIGNUM *number = NULL;
    if (EVP_PKEY_get_bn_param(decoded, OSSL_PKEY_PARAM_RSA_FACTOR3, &number)) {
        BN_clear_free(number);
        cb_fail(&reading->why, CB_BAD_KEY, "the key has more than two primes");
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        number = NULL;
        if (EVP_PKEY_get_bn_param(decoded, parts[i].openssl_name, &number)) {
            uint8_t *data = arena_alloc(reading->arena, (size_t)BN_num_bytes(number), 1);
            *part_of(reading->key, &parts[i]) = (cb_bytes){data, (uint64_t)BN_bn2bin(number, data)};
        }
        BN_clear_free(number);
    }
    return true;
}

static bool decode(struct reading *reading, const char *form, const char *data, size_t len) {
    EVP_PKEY *decoded = NULL;
    const unsigned char *bytes = (const unsigned char *)data;
    /* Left to itself, OpenSSL takes a bare PKCS#1 public key for Diffie-Hellman parameters. */
    static const char *const types[] = {"RSA", NULL};
    for (size_t i = 0; i < COUNT_OF(types) && !decoded; i++) {
        OSSL_DECODER_CTX *context =
            OSSL_DECODER_CTX_new_for_pkey(&decoded, form, NULL, types[i], 0, NULL, NULL);
        if (context && OSSL_DECODER_CTX_set_pem_password_cb(context, note_encrypted, reading)) {
            (void)OSSL_DECODER_from_data(context, &bytes, &len);
        }
        OSSL_DECODER_CTX_free(context);
    }
    const bool taken = decoded && take_parts(reading, decoded);
    EVP_PKEY_free(decoded);
    return taken;
}

/* Tries each block whose label ends so. Lines are trimmed first, since a pasted key is often
 * indented. */
static bool decode_pem(struct reading *reading, const char *text, const char *label_end) {
    for (const char *block = text; (block = strstr(block, PEM_BEGIN)); block++) {
        const char *label = strstr(block, label_end);
        if (label && label < strchrnul(block, '\n') &&
            decode(reading, "PEM", block, strlen(block))) {
            return true;
        }
    }
    return false;
}

static bool read_pem(struct reading *reading, char *text) {
    char *tidy = xcalloc(strlen(text) + 2, 1), *end = tidy;
    struct text_lines lines = {text, 0};
    for (const char *line; (line = text_next_line(&lines));) {
        reading->encrypted |= strstr(line, "Proc-Type: 4,ENCRYPTED") != NULL;
        end = stpcpy(stpcpy(end, line), "\n");
    }
    const bool read = decode_pem(reading, tidy, "PRIVATE KEY-----") ||
                      (!reading->encrypted && decode_pem(reading, tidy, "PUBLIC KEY-----"));
    free(tidy);
    return read;
}

static bool read_numbers(struct reading *reading, char *text) {
    struct text_lines lines = {text, 0};
    for (char *value; (value = text_next_line(&lines));) {
        const char *name = text_trim(strsep(&value, "=:"));
        for (size_t i = 0; value && i < COUNT_OF(parts); i++) {
            if (strcasecmp(name, parts[i].name) != 0) {
                continue;
            }
            cb_bytes *part = part_of(reading->key, &parts[i]);
            cb_error cause = {.message = "it is given twice"};
            value = text_trim(value);
            if (part->data ||
                !hex_decode(reading->arena, value, strlen(value), HEX_NUMBER, part, &cause)) {
                cb_fail(&reading->why, CB_BAD_KEY, "line %u, %s: %s", (unsigned)lines.number, name,
                        cause.message);
                return false;
            }
        }
    }
    return reading->key->n.len > 0;
}

bool key_file_read(const char *path, struct arena *arena, cb_key_material *key, cb_error *error) {
    size_t len;
    char *data = file_read(path, MAX_KEY_FILE_BYTES, &len, error);
    if (!data) {
        return false;
    }
    *key = (cb_key_material){.size = sizeof *key};
    struct reading reading = {.arena = arena, .key = key};
    bool read = data[0] == DER_SEQUENCE && decode(&reading, "DER", data, len);
    if (!read) {
        data = text_normalise(data, &len);
        read = strstr(data, PEM_BEGIN) ? read_pem(&reading, data) : read_numbers(&reading, data);
    }
    cb_wipe(data, len);
    free(data);
    if (!read) {
        cb_fail(error, CB_BAD_KEY, "%s: %s", path,
                reading.encrypted ? "the key is encrypted; decrypt it with `openssl pkey`"
                : *reading.why.message
                    ? reading.why.message
                    : "no RSA key found as PEM, as DER, or as lines of n = HEX, e = HEX, d = HEX");
    }
    return read;
}
