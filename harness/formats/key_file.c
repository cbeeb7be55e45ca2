#include "harness/formats/key_file.h"

#include <cipherbed/backend.h>
#include <ctype.h>
#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/evp.h>
#include <openssl/pkcs12.h>
#include <openssl/rsa.h>
#include <stdlib.h>
#include <strings.h>

#include "harness/formats/libcrypto.h"
#include "harness/util/file.h"
#include "harness/util/text.h"

#define MAX_KEY_FILE_BYTES ((size_t)1 << 20)
#define SURELY_DECIMAL_DIGITS 100 /* hex of this length has a letter, unless it was contrived */
#define HEX_LINE "0123456789abcdefABCDEF: \t"
#define PUBLIC_PARTS 2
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
    bool public_only, encrypted, is_pss;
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
    reading->is_pss = EVP_PKEY_is_a(decoded, "RSA-PSS");
    BIGNUM *number = NULL;
    const bool multi_prime = EVP_PKEY_get_bn_param(decoded, OSSL_PKEY_PARAM_RSA_FACTOR3, &number);
    BN_clear_free(number);
    if (multi_prime && !reading->public_only) {
        cb_fail(&reading->why, CB_BAD_KEY,
                "the key has more than two primes, which no backend supports; it cannot be "
                "converted, so make a new one with `openssl genrsa`");
        return false;
    }
    for (size_t i = 0; i < (multi_prime ? PUBLIC_PARTS : COUNT_OF(parts)); i++) {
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

bool key_decode(cb_bytes encoded, struct arena *arena, cb_key_material *key) {
    struct reading reading = {.arena = arena, .key = key};
    const char *form = encoded.len && encoded.data[0] == DER_SEQUENCE ? "DER" : "PEM";
    return decode(&reading, form, (const char *)encoded.data, encoded.len) && !reading.is_pss;
}

cb_key_material key_generate(struct arena *arena, uint32_t bits) {
    cb_key_material key = {0};
    EVP_PKEY *made = EVP_RSA_gen(bits);
    libcrypto_must(made && take_parts(&(struct reading){.arena = arena, .key = &key}, made));
    EVP_PKEY_free(made);
    return key;
}

bool key_number_read(struct arena *arena, const char *text, cb_bytes *number, cb_error *error) {
    const size_t len = strlen(text);
    if (strcmp(text, "65537") == 0) {
        cb_fail(error, CB_BAD_KEY, "numbers are hex, so write 10001; or 0x65537 if that is meant");
        return false;
    }
    if (len >= SURELY_DECIMAL_DIGITS && strspn(text, "0123456789 \t") == len) {
        cb_fail(error, CB_BAD_KEY, "it looks decimal; write it in hex, or after 0x if it is hex");
        return false;
    }
    return hex_decode(arena, text, len, HEX_NUMBER, number, error);
}

/* The part that a line such as "n = ..." or "n: ..." gives, or NULL. */
static const struct part *part_named(const char *line) {
    const size_t len = strcspn(line, "=: \t");
    const char after = line[len + strspn(line + len, " \t")];
    for (size_t i = 0; i < COUNT_OF(parts) && (after == '=' || after == ':'); i++) {
        if (strlen(parts[i].name) == len && strncasecmp(line, parts[i].name, len) == 0) {
            return &parts[i];
        }
    }
    return NULL;
}

/* Joins the lines of bare hex that follow `first` to it, and returns the line after them. */
static char *unwrap(struct text_lines *lines, char *first) {
    char *end = strchr(first, '\0'), *line = text_next_line(lines);
    for (; line && !part_named(line) && !line[strspn(line, HEX_LINE)];
         line = text_next_line(lines)) {
        memset(end, ' ', (size_t)(line - end));
        end = strchr(line, '\0');
    }
    return line;
}

static bool read_numbers(struct reading *reading, char *text) {
    struct text_lines lines = {text, 0};
    for (char *line = text_next_line(&lines), *next; line; line = next) {
        const struct part *part = part_named(line);
        const unsigned line_number = lines.number;
        next = unwrap(&lines, line);
        if (!part) {
            continue;
        }
        const char *value = text_trim(line + strcspn(line, "=:") + 1);
        cb_bytes *number = part_of(reading->key, part);
        cb_error cause = {.message = "it is given twice"};
        if (number->data || !key_number_read(reading->arena, value, number, &cause)) {
            cb_fail(&reading->why, CB_BAD_KEY, "line %u, %s: %s", line_number, part->name,
                    cause.message);
            return false;
        }
    }
    return reading->key->n.len > 0;
}

/* What else people keep an RSA key in, and the way from there. */
static const char *other_form(const char *text) {
    static const char *const forms[][2] = {
        {PEM_BEGIN "CERTIFICATE-", "a certificate; `openssl x509 -pubkey -noout` gives its key"},
        {PEM_BEGIN "OPENSSH ", "an OpenSSH key; `ssh-keygen -p -m PEM` converts a copy of it"},
        {"ssh-rsa ", "an OpenSSH public key; `ssh-keygen -e -m PKCS8` converts it"},
        {"\"kty\"", "a JSON Web Key (JWK), which cipherbed does not read; export it as PEM"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (strstr(text, forms[i][0])) {
            return forms[i][1];
        }
    }
    return NULL;
}

static const char *other_der_form(const char *data, size_t len) {
    const unsigned char *as_bundle = (const unsigned char *)data, *as_certificate = as_bundle;
    PKCS12 *bundle = d2i_PKCS12(NULL, &as_bundle, (long)len);
    X509 *certificate = d2i_X509(NULL, &as_certificate, (long)len);
    const char *form =
        bundle        ? "a PKCS#12 file; `openssl pkcs12 -nocerts -noenc` gives its key"
        : certificate ? "a certificate; `openssl x509 -inform DER -pubkey -noout` gives its key"
                      : NULL;
    PKCS12_free(bundle);
    X509_free(certificate);
    return form;
}

bool key_file_read(const char *path, bool public_only, struct arena *arena, cb_key_material *key,
                   cb_error *error) {
    size_t len;
    char *data = file_read(path, MAX_KEY_FILE_BYTES, &len, error);
    if (!data) {
        return false;
    }
    *key = (cb_key_material){.size = sizeof *key};
    struct reading reading = {.arena = arena, .key = key, .public_only = public_only};
    bool read = data[0] == DER_SEQUENCE && decode(&reading, "DER", data, len);
    const char *form = read ? NULL : other_der_form(data, len);
    if (!read && !form) {
        data = text_normalise(data, &len);
        form = text_flaw(data, len) ? text_flaw(data, len) : other_form(data);
        read = strstr(data, PEM_BEGIN) ? read_pem(&reading, data) : read_numbers(&reading, data);
    }
    cb_wipe(data, len);
    free(data);
    if (!read) {
        cb_fail(error, CB_BAD_KEY, "%s: %s", path,
                reading.encrypted      ? "the key is encrypted; decrypt it with `openssl pkey`"
                : *reading.why.message ? reading.why.message
                : form
                    ? form
                    : "no RSA key found as PEM, as DER, or as lines of n = HEX, e = HEX, d = HEX");
    }
    return read;
}

static bool is_line_of_text(const char *data, size_t len) {
    for (size_t i = 0; i < len; i++) {
        if (!isprint((unsigned char)data[i]) && !isspace((unsigned char)data[i])) {
            return false;
        }
    }
    return len > 0 && data[len - 1] == '\n';
}

bool key_file_read_secret(const char *path, const char *format, uint64_t len, struct arena *arena,
                          cb_bytes *secret, cb_error *error) {
    size_t size;
    char *data = file_read(path, MAX_KEY_FILE_BYTES, &size, error);
    if (!data) {
        return false;
    }
    const cb_bytes raw = {arena_copy(arena, data, size), size};
    const bool fits_raw = len == 0 || raw.len == len, ends_line = is_line_of_text(data, size);
    cb_error flaw;
    cb_bytes hex = {0};
    data = text_normalise(data, &size);
    const bool is_hex = hex_decode(arena, data, size, HEX_BYTES, &hex, &flaw);
    const bool says_hex = format ? strcmp(format, "hex") == 0 : is_hex && !strncmp(data, "0x", 2);
    cb_wipe(data, size);
    free(data);

    *secret = says_hex || (!format && !fits_raw) ? hex : raw;
    if (says_hex && !is_hex) {
        cb_fail(error, CB_BAD_KEY, "%s: %s", path, flaw.message);
    } else if (format || says_hex || (is_hex && !fits_raw) || (fits_raw && !is_hex && !ends_line)) {
        return true;
    } else if (!fits_raw) {
        cb_fail(error, CB_BAD_KEY, "%s has %llu bytes: neither a raw key of %llu, nor hex (%s)",
                path, (unsigned long long)raw.len, (unsigned long long)len, flaw.message);
    } else {
        cb_fail(error, CB_BAD_KEY, "%s %s", path,
                is_hex ? "could be hex or raw bytes; say which with --key-format hex or raw"
                       : "is text that ends in a newline; remove it, or keep it in the key with "
                         "--key-format raw");
    }
    return false;
}
