#include "tls/common/credential_files.h"

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <stdlib.h>
#include <string.h>

#include "harness/util/file.h"
#include "harness/util/terminal.h"
#include "harness/util/text.h"

#define MAX_FILE_BYTES ((size_t)1 << 20)
#define DER_SEQUENCE 0x30
#define DASHES "-----"
#define PEM_BEGIN DASHES "BEGIN "

static bool put(BIO *out, const char *data, size_t len) {
    return BIO_write(out, data, (int)len) == (int)len;
}

/* Rewrites PEM as trimmed lines. OpenSSL skips a block whose BEGIN line is indented or joined to
 * the END line before it, so a chain would silently lose a certificate. Blank lines go too, except
 * the one that OpenSSL needs after an encrypted key's headers. */
static bool put_tidy_lines(BIO *out, char *text) {
    struct text_lines lines = {text, 0};
    bool ok = true;
    for (const char *line; (line = text_next_line(&lines));) {
        const char *joint = strstr(line, DASHES PEM_BEGIN); /* cat of a file with no last newline */
        const char *rest = joint ? joint + strlen(DASHES) : line;
        const char *ending = strncmp(line, "DEK-Info:", strlen("DEK-Info:")) == 0 ? "\n\n" : "\n";
        ok = ok && (!joint || (put(out, line, (size_t)(rest - line)) && put(out, "\n", 1))) &&
             put(out, rest, strlen(rest)) && put(out, ending, strlen(ending));
    }
    return ok;
}

static bool is_pkcs12(const char *data, size_t len) {
    const uint8_t *der = (const uint8_t *)data;
    ERR_set_mark();
    PKCS12 *bundle = d2i_PKCS12(NULL, &der, (long)len);
    ERR_pop_to_mark();
    const bool parsed = bundle != NULL;
    PKCS12_free(bundle);
    return parsed;
}

/* Complains of a format or an encoding that is not read here. */
static bool is_other_format(const char *path, const char *data, size_t len, bool is_der) {
    if (is_der && is_pkcs12(data, len)) {
        complain("%s is a PKCS#12 file; make PEM of it with `openssl pkcs12 -in %s -noenc -out "
                 "both.pem`, which then holds the key and the certificates",
                 path, path);
        return true;
    }
    if (!is_der && text_flaw(data, len)) {
        complain("%s: %s", path, text_flaw(data, len));
        return true;
    }
    if (!is_der && strstr(data, "\"kty\"") && !strstr(data, PEM_BEGIN)) {
        complain("%s is a JSON Web Key (JWK); export the key as PEM, with the program that made it "
                 "or with JWK.export_to_pem of Python's jwcrypto",
                 path);
        return true;
    }
    return false;
}

/* Copies the contents into memory that is wiped when it is freed. */
static BIO *copy(const char *path, char *data, size_t len, bool is_der) {
    BIO *contents = BIO_new(BIO_s_secmem());
    if (!contents || !(is_der ? put(contents, data, len) : put_tidy_lines(contents, data))) {
        complain("no memory to read %s", path);
        BIO_free(contents);
        return NULL;
    }
    BIO_set_mem_eof_return(contents, 0);
    return contents;
}

static BIO *load(const char *path, bool *is_der) {
    cb_error error;
    size_t len;
    char *data = file_read(path, MAX_FILE_BYTES, &len, &error);
    if (!data) {
        complain("%s", error.message);
        return NULL;
    }
    *is_der = data[0] == DER_SEQUENCE && !strstr(data, PEM_BEGIN);
    data = *is_der ? data : text_normalise(data, &len);
    BIO *contents =
        is_other_format(path, data, len, *is_der) ? NULL : copy(path, data, len, *is_der);
    OPENSSL_cleanse(data, len);
    free(data);
    return contents;
}

static bool take_certificate(STACK_OF(X509) * all, BIO *contents, bool is_der,
                             OSSL_LIB_CTX *library) {
    X509 *next = X509_new_ex(library, NULL);
    const bool taken = next &&
                       (is_der ? d2i_X509_bio(contents, &next)
                               : PEM_read_bio_X509_AUX(contents, &next, NULL, NULL)) &&
                       sk_X509_push(all, next) > 0;
    if (!taken) {
        X509_free(next);
    }
    return taken;
}

STACK_OF(X509) * read_certificates(const char *path, OSSL_LIB_CTX *library) {
    bool is_der;
    BIO *contents = load(path, &is_der);
    if (!contents) {
        return NULL;
    }
    STACK_OF(X509) *all = sk_X509_new_null();
    int count = 0;
    while (all && take_certificate(all, contents, is_der, library)) {
        count++;
    }
    const bool is_damaged = !is_der && ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE;
    ERR_clear_error();
    BIO_free(contents);
    if (is_damaged) {
        complain("%s is damaged or cut short at certificate %d", path, count + 1);
    } else if (count == 0) {
        complain("%s holds no certificate, as PEM or DER", path);
    } else {
        return all;
    }
    sk_X509_pop_free(all, X509_free);
    return NULL;
}

bool read_private_key(const char *path, OSSL_LIB_CTX *library, pem_password_cb *ask, void *argument,
                      EVP_PKEY **key) {
    bool is_der;
    BIO *contents = load(path, &is_der);
    if (!contents) {
        return false;
    }
    *key = is_der ? d2i_PrivateKey_ex_bio(contents, NULL, library, NULL)
                  : PEM_read_bio_PrivateKey_ex(contents, NULL, ask, argument, library, NULL);
    BIO_free(contents);
    return true;
}
