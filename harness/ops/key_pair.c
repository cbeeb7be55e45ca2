#include "harness/ops/key_pair.h"

#include <openssl/decoder.h>
#include <openssl/evp.h>
#include <openssl/pkcs12.h>
#include <stdlib.h>

#include "harness/util/text.h"

static int note_encrypted(char *passphrase, int size, int writing, void *reading) {
    (void)passphrase, (void)size, (void)writing;
    ((struct key_reading *)reading)->encrypted = true;
    return -1;
}

bool key_pair_decode(struct key_reading *reading, const char *form, const char *data, size_t len) {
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
    const bool taken = decoded && reading->take(reading, decoded);
    EVP_PKEY_free(decoded);
    return taken;
}

/* Tries each block whose label ends so. Lines are trimmed first, since a pasted key is often
 * indented. */
static bool decode_pem(struct key_reading *reading, const char *text, const char *label_end) {
    for (const char *block = text; (block = strstr(block, PEM_BEGIN)); block++) {
        const char *label = strstr(block, label_end);
        if (label && label < strchrnul(block, '\n') &&
            key_pair_decode(reading, "PEM", block, strlen(block))) {
            return true;
        }
    }
    return false;
}

static bool read_pem(struct key_reading *reading, char *text) {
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

/* What else people keep a key in, and the way from there. */
static const char *other_form(const char *text) {
    static const char *const forms[][2] = {
        {PEM_BEGIN "CERTIFICATE-", "a certificate; `openssl x509 -pubkey -noout` gives its key"},
        {PEM_BEGIN "OPENSSH ", "an OpenSSH key; `ssh-keygen -p -m PEM` converts a copy of it"},
        {"ssh-rsa ", "an OpenSSH public key; `ssh-keygen -e -m PKCS8` converts it"},
        {"ecdsa-sha2-", "an OpenSSH public key"},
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

bool key_pair_read(struct key_reading *reading, char **data, size_t *len) {
    if (**data == DER_SEQUENCE && key_pair_decode(reading, "DER", *data, *len)) {
        return true;
    }
    const char *form = other_der_form(*data, *len);
    if (!form) {
        *data = text_normalise(*data, len);
        form = other_form(*data);
    }
    if (strstr(*data, PEM_BEGIN) && read_pem(reading, *data)) {
        return true;
    }
    if (reading->encrypted || (form && !*reading->why.message)) {
        cb_fail(&reading->why, CB_BAD_KEY, "%s",
                reading->encrypted ? "the key is encrypted; decrypt it with `openssl pkey`" : form);
    }
    return false;
}
