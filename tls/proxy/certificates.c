#include "tls/proxy/certificates.h"

#include <dirent.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/util/terminal.h"
#include "tls/common/credential_files.h"

#define MAX_CERTIFICATES 256

/* ---- Which key file goes with which certificate */

static bool add_file(struct words *files, const char *path) {
    if (files->count == MAX_CERTIFICATES) {
        complain("the proxy takes at most %d certificates", MAX_CERTIFICATES);
        return false;
    }
    files->items[files->count++] = path;
    return true;
}

static const char *extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : strchr(path, '\0');
}

static bool add_file_or_folder(struct arena *arena, struct words *files, const char *path,
                               const char *extension) {
    struct dirent **entries;
    const int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0) {
        return add_file(files, path); /* whoever opens it says what is wrong with it */
    }
    const size_t before = files->count;
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (ok && name[0] != '.' && strcmp(extension_of(name), extension) == 0) {
            ok = add_file(files, arena_printf(arena, "%s/%s", path, name));
        }
        free(entries[i]);
    }
    free(entries);
    if (ok && files->count == before) {
        complain("the folder %s has no *%s", path, extension);
        return false;
    }
    return ok;
}

static bool expand(struct arena *arena, const char *option, const char *list, const char *extension,
                   struct words *files) {
    struct words given = {&list, 1};
    /* A file that exists is one name, even if that holds a comma. */
    if (access(list, F_OK) != 0 && !split_list(arena, option, list, &given)) {
        return false;
    }
    for (size_t i = 0; i < given.count; i++) {
        if (!add_file_or_folder(arena, files, given.items[i], extension)) {
            return false;
        }
    }
    return true;
}

static const char *default_key(struct arena *arena, const char *certificate) {
    const int stem = (int)(extension_of(certificate) - certificate);
    const char *beside = arena_printf(arena, "%.*s.key", stem, certificate);
    return access(beside, F_OK) == 0 ? beside : certificate;
}

/* Turns the lists given to --cert and --key (which may be NULL) into files, in pairs. A folder
 * stands for its *.crt or its *.key. */
static bool pair_files(struct arena *arena, const char *certificate_list, const char *key_list,
                       struct words *certificates, struct words *keys) {
    *certificates = (struct words){arena_alloc(arena, MAX_CERTIFICATES + 1, sizeof(char *)), 0};
    *keys = (struct words){arena_alloc(arena, MAX_CERTIFICATES + 1, sizeof(char *)), 0};
    if (!expand(arena, "cert", certificate_list, ".crt", certificates) ||
        (key_list && !expand(arena, "key", key_list, ".key", keys))) {
        return false;
    }
    for (size_t i = 0; !key_list && i < certificates->count; i++) {
        keys->items[keys->count++] = default_key(arena, certificates->items[i]);
    }
    if (keys->count != certificates->count) {
        complain("each --cert needs its --key, but there are %zu and %zu", certificates->count,
                 keys->count);
        return false;
    }
    return true;
}

/* ---- Reading them */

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
    if (!pair_files(&certificates->arena, settings->certificates, settings->keys, &files,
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
