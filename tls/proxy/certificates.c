#include "tls/proxy/certificates.h"

#include <openssl/err.h>

#include "harness/util/terminal.h"
#include "tls/common/credential_files.h"
#include "tls/proxy/key_files.h"
#include "tls/proxy/policy.h"

static int refuse_passphrase(char *buffer, int size, int is_writing, void *was_asked) {
    (void)buffer, (void)size, (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

static EVP_PKEY *read_key(const char *path, OSSL_LIB_CTX *library) {
    bool is_encrypted = false;
    EVP_PKEY *key;
    if (!read_private_key(path, library, refuse_passphrase, &is_encrypted, &key)) {
        return NULL;
    }
    if (!key && is_encrypted) {
        complain("%s needs a passphrase; decrypt it with `openssl pkey`", path);
    } else if (!key) {
        complain("%s holds no private key, as PEM or DER; name the key's file with --key", path);
    }
    return key;
}

static bool load_chain(SSL_CTX *context, OSSL_LIB_CTX *library, const char *path) {
    STACK_OF(X509) *chain = read_certificates(path, library);
    if (!chain) {
        return false;
    }
    X509 *own = sk_X509_shift(chain);
    const bool ok = SSL_CTX_use_certificate(context, own) && SSL_CTX_set1_chain(context, chain);
    if (!ok) {
        complain("cannot use the certificate %s: %s", path, openssl_reason());
    }
    X509_free(own);
    sk_X509_pop_free(chain, X509_free);
    return ok;
}

static bool load_pair(SSL_CTX *context, OSSL_LIB_CTX *library, const char *certificate,
                      const char *key_path) {
    EVP_PKEY *key = load_chain(context, library, certificate) ? read_key(key_path, library) : NULL;
    if (!key) {
        return false;
    }
    bool ok = false;
    if (!EVP_PKEY_is_a(key, "RSA")) {
        complain("%s is not a plain RSA key, and the proxy serves no other kind", key_path);
    } else if (!X509_check_private_key(SSL_CTX_get0_certificate(context), key)) {
        complain("the key %s does not match the certificate %s", key_path, certificate);
    } else if (!SSL_CTX_use_PrivateKey(context, key)) {
        complain("cannot use the key %s: %s", key_path, openssl_reason());
    } else {
        ok = true;
    }
    EVP_PKEY_free(key);
    return ok;
}

bool certificates_load(struct certificates *certificates, OSSL_LIB_CTX *library,
                       const struct settings *settings) {
    *certificates = (struct certificates){0};
    struct words files;
    if (!key_files_pair(&certificates->arena, settings->certificates, settings->keys, &files,
                        &certificates->key_files)) {
        return false;
    }
    certificates->count = files.count;
    certificates->contexts = arena_alloc(&certificates->arena, files.count, sizeof(SSL_CTX *));
    ERR_clear_error();
    for (size_t i = 0; i < files.count; i++) {
        SSL_CTX *context = certificates->contexts[i] = policy_new_context(library, settings);
        if (!context ||
            !load_pair(context, library, files.items[i], certificates->key_files.items[i])) {
            return false;
        }
    }
    return true;
}

void certificates_free(struct certificates *certificates) {
    for (size_t i = 0; i < certificates->count; i++) {
        SSL_CTX_free(certificates->contexts[i]);
    }
    arena_free(&certificates->arena);
}
