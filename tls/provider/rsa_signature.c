/* RSA signatures. A context of the default provider keeps and checks the parameters, and verifies;
 * signing is done here. */
#include <openssl/rsa.h>
#include <stdlib.h>
#include <string.h>

#include "tls/provider/builtin.h"
#include "tls/provider/rsa_key.h"
#include "tls/provider/rsa_padding.h"
#include "tls/provider/stats.h"

enum { NAME_SIZE = 64 };

struct signature {
    void *builtin;
    struct rsa_key *key;
    EVP_MD_CTX *hashing; /* the message so far; NULL if the caller brings a digest */
};

struct scheme {
    int padding;
    char hash[NAME_SIZE], mask_hash[NAME_SIZE], salt[NAME_SIZE];
};

static void free_context(void *context) {
    struct signature *self = context;
    if (self) {
        BUILTIN_SIGNATURE(FREECTX, freectx)(self->builtin);
        rsa_key_hold(&self->key, NULL);
        EVP_MD_CTX_free(self->hashing);
        free(self);
    }
}

static struct signature *wrap(void *builtin) {
    struct signature *self = builtin ? calloc(1, sizeof *self) : NULL;
    if (self) {
        self->builtin = builtin;
    } else {
        BUILTIN_SIGNATURE(FREECTX, freectx)(builtin);
    }
    return self;
}

static void *new_context(void *provider, const char *query) {
    (void)provider, (void)query;
    return wrap(BUILTIN_SIGNATURE(NEWCTX, newctx)(builtin_context(), NULL));
}

static void *duplicate(void *context) {
    const struct signature *self = context;
    struct signature *copy = wrap(BUILTIN_SIGNATURE(DUPCTX, dupctx)(self->builtin));
    if (!copy) {
        return NULL;
    }
    rsa_key_hold(&copy->key, self->key);
    if (self->hashing) {
        copy->hashing = EVP_MD_CTX_new();
        if (!copy->hashing || !EVP_MD_CTX_copy_ex(copy->hashing, self->hashing)) {
            free_context(copy);
            return NULL;
        }
    }
    return copy;
}

/* ---- Parameters */

static int get_params(void *context, OSSL_PARAM params[]) {
    const struct signature *self = context;
    return BUILTIN_SIGNATURE(GET_CTX_PARAMS, get_ctx_params)(self->builtin, params);
}

static int set_params(void *context, const OSSL_PARAM params[]) {
    const struct signature *self = context;
    const OSSL_PARAM *hash = OSSL_PARAM_locate_const(params, OSSL_SIGNATURE_PARAM_DIGEST);
    const char *name;
    if (hash && self->hashing &&
        !(OSSL_PARAM_get_utf8_string_ptr(hash, &name) &&
          EVP_MD_is_a(EVP_MD_CTX_get0_md(self->hashing), name))) {
        return REFUSE(DIGEST_NOT_ALLOWED);
    }
    return BUILTIN_SIGNATURE(SET_CTX_PARAMS, set_ctx_params)(self->builtin, params);
}

static const OSSL_PARAM *gettable_params(void *context, void *provider) {
    (void)context, (void)provider;
    return BUILTIN_SIGNATURE(GETTABLE_CTX_PARAMS, gettable_ctx_params)(NULL, builtin_context());
}

static const OSSL_PARAM *settable_params(void *context, void *provider) {
    (void)context, (void)provider;
    return BUILTIN_SIGNATURE(SETTABLE_CTX_PARAMS, settable_ctx_params)(NULL, builtin_context());
}

static bool read_scheme(struct signature *self, struct scheme *scheme) {
    *scheme = (struct scheme){0};
    OSSL_PARAM params[] = {
        OSSL_PARAM_int(OSSL_SIGNATURE_PARAM_PAD_MODE, &scheme->padding),
        OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_DIGEST, scheme->hash, NAME_SIZE),
        OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_MGF1_DIGEST, scheme->mask_hash, NAME_SIZE),
        OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_PSS_SALTLEN, scheme->salt, NAME_SIZE),
        OSSL_PARAM_END};
    return get_params(self, params);
}

/* ---- Given a digest */

/* With no key, the context keeps the one that it has. */
static int begin(struct signature *self, OSSL_FUNC_signature_sign_init_fn *begin_builtin,
                 struct rsa_key *key, const OSSL_PARAM params[]) {
    if (key) {
        rsa_key_hold(&self->key, key);
    }
    EVP_MD_CTX_free(self->hashing);
    self->hashing = NULL;
    return self->key ? begin_builtin(self->builtin, self->key->builtin, params)
                     : REFUSE(NO_KEY_SET);
}

static int begin_sign(void *context, void *key, const OSSL_PARAM params[]) {
    return begin(context, BUILTIN_SIGNATURE(SIGN_INIT, sign_init), key, params);
}

static int begin_verify(void *context, void *key, const OSSL_PARAM params[]) {
    return begin(context, BUILTIN_SIGNATURE(VERIFY_INIT, verify_init), key, params);
}

static int begin_recover(void *context, void *key, const OSSL_PARAM params[]) {
    return begin(context, BUILTIN_SIGNATURE(VERIFY_RECOVER_INIT, verify_recover_init), key, params);
}

static bool encode(const struct scheme *scheme, cb_bytes digest, size_t bits, uint8_t *block) {
    const size_t len = (bits + 7) / 8;
    EVP_MD *hash = *scheme->hash ? EVP_MD_fetch(builtin_library(), scheme->hash, NULL) : NULL;
    bool done = false;
    if (*scheme->hash && (!hash || digest.len != (size_t)EVP_MD_get_size(hash))) {
        done = REFUSE(INVALID_DIGEST_LENGTH);
    } else if (scheme->padding == RSA_PKCS1_PADDING) {
        done = pad_pkcs1_signature(block, len, hash, digest);
    } else if (scheme->padding == RSA_PKCS1_PSS_PADDING && hash) {
        EVP_MD *mask_hash = EVP_MD_fetch(
            builtin_library(), *scheme->mask_hash ? scheme->mask_hash : scheme->hash, NULL);
        done = mask_hash && pad_pss(block, bits, hash, mask_hash, scheme->salt, digest);
        EVP_MD_free(mask_hash);
    } else if (scheme->padding != RSA_NO_PADDING || hash) {
        done = REFUSE(INVALID_PADDING_MODE);
    } else if (digest.len != len) {
        done = REFUSE(INVALID_INPUT_LENGTH);
    } else {
        memcpy(block, digest.data, len);
        done = true;
    }
    EVP_MD_free(hash);
    return done;
}

static int sign(void *context, uint8_t *signature, size_t *signature_len, size_t room,
                const uint8_t *digest, size_t digest_len) {
    struct signature *self = context;
    const size_t bits = rsa_key_bits(self->key), len = (bits + 7) / 8;
    if (!signature) {
        *signature_len = len;
        return 1;
    }
    if (room < len) {
        return REFUSE(INVALID_SIGNATURE_SIZE);
    }
    struct scheme scheme;
    if (!read_scheme(self, &scheme)) {
        return 0;
    }
    if (len && len <= CB_MAX_NUMBER_BYTES && scheme.padding != RSA_X931_PADDING) {
        uint8_t block[CB_MAX_NUMBER_BYTES];
        if (!encode(&scheme, (cb_bytes){digest, digest_len}, bits, block)) {
            return 0;
        }
        const cb_status status = rsa_key_private(self->key, block, len);
        if (status == CB_OK) {
            stats_count(COUNT_RSA_SIGN);
            memcpy(signature, block, len);
            *signature_len = len;
        }
        if (status != CB_UNSUPPORTED) {
            return status == CB_OK;
        }
    }
    stats_count(COUNT_OPENSSL_RSA_PRIVATE);
    return BUILTIN_SIGNATURE(SIGN, sign)(self->builtin, signature, signature_len, room, digest,
                                         digest_len);
}

static int verify(void *context, const uint8_t *signature, size_t signature_len,
                  const uint8_t *digest, size_t digest_len) {
    const struct signature *self = context;
    stats_count(COUNT_OPENSSL_RSA_PUBLIC);
    return BUILTIN_SIGNATURE(VERIFY, verify)(self->builtin, signature, signature_len, digest,
                                             digest_len);
}

static int recover(void *context, uint8_t *out, size_t *out_len, size_t room,
                   const uint8_t *signature, size_t signature_len) {
    const struct signature *self = context;
    if (out) {
        stats_count(COUNT_OPENSSL_RSA_PUBLIC);
    }
    return BUILTIN_SIGNATURE(VERIFY_RECOVER, verify_recover)(self->builtin, out, out_len, room,
                                                             signature, signature_len);
}

/* ---- Given a message */

/* With no name, the context keeps the hash that it has. */
static int begin_hashing(struct signature *self, const char *name, const OSSL_PARAM params[]) {
    struct scheme scheme;
    const OSSL_PARAM choice[] = {
        OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_DIGEST, (char *)name, name ? strlen(name) : 0),
        OSSL_PARAM_END};
    if ((name && *name && !set_params(self, choice)) || (params && !set_params(self, params)) ||
        !read_scheme(self, &scheme)) {
        return 0;
    }
    EVP_MD *hash = EVP_MD_fetch(builtin_library(), scheme.hash, NULL);
    self->hashing = hash ? EVP_MD_CTX_new() : NULL;
    const bool begun = self->hashing && EVP_DigestInit_ex(self->hashing, hash, NULL);
    EVP_MD_free(hash);
    return begun;
}

static int begin_sign_message(void *context, const char *hash, void *key,
                              const OSSL_PARAM params[]) {
    return begin_sign(context, key, NULL) && begin_hashing(context, hash, params);
}

static int begin_verify_message(void *context, const char *hash, void *key,
                                const OSSL_PARAM params[]) {
    return begin_verify(context, key, NULL) && begin_hashing(context, hash, params);
}

static int update(void *context, const uint8_t *data, size_t len) {
    const struct signature *self = context;
    return self->hashing && EVP_DigestUpdate(self->hashing, data, len);
}

static int sign_message(void *context, uint8_t *signature, size_t *signature_len, size_t room) {
    const struct signature *self = context;
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned len = 0;
    return self->hashing && (!signature || EVP_DigestFinal_ex(self->hashing, digest, &len)) &&
           sign(context, signature, signature_len, room, digest, len);
}

static int verify_message(void *context, const uint8_t *signature, size_t signature_len) {
    const struct signature *self = context;
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned len;
    return self->hashing && EVP_DigestFinal_ex(self->hashing, digest, &len)
               ? verify(context, signature, signature_len, digest, len)
               : 0;
}

const OSSL_DISPATCH rsa_signature_functions[] = {
    FUNCTION(SIGNATURE_NEWCTX, new_context),
    FUNCTION(SIGNATURE_FREECTX, free_context),
    FUNCTION(SIGNATURE_DUPCTX, duplicate),
    FUNCTION(SIGNATURE_GET_CTX_PARAMS, get_params),
    FUNCTION(SIGNATURE_GETTABLE_CTX_PARAMS, gettable_params),
    FUNCTION(SIGNATURE_SET_CTX_PARAMS, set_params),
    FUNCTION(SIGNATURE_SETTABLE_CTX_PARAMS, settable_params),
    FUNCTION(SIGNATURE_SIGN_INIT, begin_sign),
    FUNCTION(SIGNATURE_SIGN, sign),
    FUNCTION(SIGNATURE_VERIFY_INIT, begin_verify),
    FUNCTION(SIGNATURE_VERIFY, verify),
    FUNCTION(SIGNATURE_VERIFY_RECOVER_INIT, begin_recover),
    FUNCTION(SIGNATURE_VERIFY_RECOVER, recover),
    FUNCTION(SIGNATURE_DIGEST_SIGN_INIT, begin_sign_message),
    FUNCTION(SIGNATURE_DIGEST_SIGN_UPDATE, update),
    FUNCTION(SIGNATURE_DIGEST_SIGN_FINAL, sign_message),
    FUNCTION(SIGNATURE_DIGEST_VERIFY_INIT, begin_verify_message),
    FUNCTION(SIGNATURE_DIGEST_VERIFY_UPDATE, update),
    FUNCTION(SIGNATURE_DIGEST_VERIFY_FINAL, verify_message),
    {0, NULL},
};
