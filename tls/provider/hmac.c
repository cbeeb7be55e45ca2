/* HMAC, behind OpenSSL's EVP interface. One name covers every hash, so OpenSSL does those that the
 * backend lacks. It also does the MAC of a received CBC record, whose length must not show in the
 * time taken. */
#include <cipherbed/backend.h>

#include "tls/provider/builtin.h"
#include "tls/provider/message.h"
#include "tls/provider/stats.h"
#include "tls/provider/symmetric.h"

struct hmac {
    struct provider *provider;
    EVP_MD *hash;
    struct message key, message;
    bool has_key;
    struct prepared prepared;
    size_t record_len;    /* libssl's "tls-data-size" */
    EVP_MAC_CTX *builtin; /* once OpenSSL has taken the message over */
};

static struct hmac *create(struct provider *provider) {
    struct hmac *self = OPENSSL_zalloc(sizeof *self);
    if (self) {
        self->provider = provider;
    }
    return self;
}

static void *new_context(void *provider) {
    return create(provider_of(provider));
}

static void forget_message(struct hmac *self) {
    message_clear(&self->message);
    EVP_MAC_CTX_free(self->builtin);
    self->builtin = NULL;
}

static void free_context(void *context) {
    struct hmac *self = context;
    if (self) {
        forget_message(self);
        message_clear(&self->key);
        prepared_drop(&self->prepared);
        EVP_MD_free(self->hash);
        OPENSSL_free(self);
    }
}

static void *duplicate(void *context) {
    const struct hmac *self = context;
    struct hmac *copy = create(self->provider);
    if (!copy) {
        return NULL;
    }
    copy->hash = self->hash && EVP_MD_up_ref(self->hash) ? self->hash : NULL;
    copy->has_key = self->has_key;
    copy->record_len = self->record_len;
    copy->builtin = self->builtin ? EVP_MAC_CTX_dup(self->builtin) : NULL;
    if (!copy->builtin != !self->builtin ||
        !message_append(&copy->key, self->key.data, self->key.len) ||
        !message_append(&copy->message, self->message.data, self->message.len)) {
        free_context(copy);
        return NULL;
    }
    return copy;
}

/* ---- Parameters */

static bool set_key(struct hmac *self, const uint8_t *key, size_t len) {
    forget_message(self);
    prepared_drop(&self->prepared);
    message_clear(&self->key);
    self->has_key = message_append(&self->key, key, len);
    return self->has_key;
}

static bool set_hash(struct hmac *self, const OSSL_PARAM *param) {
    const char *name;
    EVP_MD_free(self->hash);
    self->hash = OSSL_PARAM_get_utf8_string_ptr(param, &name)
                     ? EVP_MD_fetch(builtin_library(), name, NULL)
                     : NULL;
    if (self->hash && (EVP_MD_get_flags(self->hash) & EVP_MD_FLAG_XOF)) {
        EVP_MD_free(self->hash);
        self->hash = NULL;
        return REFUSE(XOF_DIGESTS_NOT_ALLOWED);
    }
    return self->hash || REFUSE(INVALID_DIGEST);
}

static int set_params(void *context, const OSSL_PARAM params[]) {
    struct hmac *self = context;
    const OSSL_PARAM *hash = OSSL_PARAM_locate_const(params, OSSL_MAC_PARAM_DIGEST);
    const OSSL_PARAM *key = OSSL_PARAM_locate_const(params, OSSL_MAC_PARAM_KEY);
    return (!hash || set_hash(self, hash)) &&
           (!key || (key->data_type == OSSL_PARAM_OCTET_STRING &&
                     set_key(self, key->data, key->data_size))) &&
           take_number(params, OSSL_MAC_PARAM_TLS_DATA_SIZE, &self->record_len);
}

static int get_params(void *context, OSSL_PARAM params[]) {
    const struct hmac *self = context;
    return give_number(params, OSSL_MAC_PARAM_SIZE,
                       self->hash ? (size_t)EVP_MD_get_size(self->hash) : 0) &&
           give_number(params, OSSL_MAC_PARAM_BLOCK_SIZE,
                       self->hash ? (size_t)EVP_MD_get_block_size(self->hash) : 0);
}

static const OSSL_PARAM *settable_params(void *context, void *provider) {
    static const OSSL_PARAM known[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, NULL, 0),
                                       OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_PROPERTIES, NULL, 0),
                                       OSSL_PARAM_octet_string(OSSL_MAC_PARAM_KEY, NULL, 0),
                                       OSSL_PARAM_size_t(OSSL_MAC_PARAM_TLS_DATA_SIZE, NULL),
                                       OSSL_PARAM_END};
    (void)context, (void)provider;
    return known;
}

static const OSSL_PARAM *gettable_params(void *context, void *provider) {
    static const OSSL_PARAM known[] = {OSSL_PARAM_size_t(OSSL_MAC_PARAM_SIZE, NULL),
                                       OSSL_PARAM_size_t(OSSL_MAC_PARAM_BLOCK_SIZE, NULL),
                                       OSSL_PARAM_END};
    (void)context, (void)provider;
    return known;
}

/* ---- Messages */

/* The backend's operation for this MAC, or 0 if OpenSSL must compute it. */
static cb_op operation(const struct hmac *self) {
    const int type = self->record_len ? NID_undef : EVP_MD_get_type(self->hash);
    for (size_t i = 0; i < CB_COUNT(hmac_hashes); i++) {
        if (hmac_hashes[i].nid == type && (self->provider->usable_hmacs >> i & 1)) {
            return hmac_hashes[i].op;
        }
    }
    return 0;
}

static bool give_to_openssl(struct hmac *self) {
    stats_count(COUNT_OPENSSL_HMAC);
    const OSSL_PARAM params[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST,
                                         (char *)EVP_MD_get0_name(self->hash), 0),
        OSSL_PARAM_size_t(OSSL_MAC_PARAM_TLS_DATA_SIZE, &self->record_len), OSSL_PARAM_END};
    const uint8_t *key = self->key.len ? self->key.data : (const uint8_t *)"";
    EVP_MAC *mac = EVP_MAC_fetch(builtin_library(), "HMAC", NULL);
    self->builtin = mac ? EVP_MAC_CTX_new(mac) : NULL;
    EVP_MAC_free(mac);
    const bool taken = self->builtin && EVP_MAC_init(self->builtin, key, self->key.len, params) &&
                       (!self->message.len ||
                        EVP_MAC_update(self->builtin, self->message.data, self->message.len));
    message_clear(&self->message);
    return taken;
}

static bool is_ready(const struct hmac *self) {
    return self->hash ? self->has_key || REFUSE(NO_KEY_SET) : REFUSE(MISSING_MESSAGE_DIGEST);
}

static int begin(void *context, const uint8_t *key, size_t key_len, const OSSL_PARAM params[]) {
    struct hmac *self = context;
    forget_message(self);
    return set_params(self, params) && (!key || set_key(self, key, key_len)) &&
           (!self->has_key || is_ready(self));
}

static int update(void *context, const uint8_t *data, size_t len) {
    struct hmac *self = context;
    if (!is_ready(self)) {
        return 0;
    }
    if (!self->builtin && operation(self) && message_fits(&self->message, len)) {
        return message_append(&self->message, data, len);
    }
    return (self->builtin || give_to_openssl(self)) && EVP_MAC_update(self->builtin, data, len);
}

static int finish(void *context, uint8_t *out, size_t *out_len, size_t room) {
    struct hmac *self = context;
    if (!is_ready(self)) {
        return 0;
    }
    const cb_op op = self->builtin ? 0 : operation(self);
    if (op) {
        const size_t len = cb_op_output_length(op, 0);
        if (room < len) {
            return REFUSE(OUTPUT_BUFFER_TOO_SMALL);
        }
        cb_job job = {
            .in = self->message.data, .in_len = self->message.len, .out = out, .out_len = len};
        const cb_status status = symmetric_try(self->provider, &self->prepared, op,
                                               (cb_bytes){self->key.data, self->key.len}, &job);
        if (status != CB_UNSUPPORTED) {
            *out_len = len;
            return status == CB_OK;
        }
    }
    return (self->builtin || give_to_openssl(self)) &&
           EVP_MAC_final(self->builtin, out, out_len, room);
}

const OSSL_DISPATCH hmac_functions[] = {
    FUNCTION(MAC_NEWCTX, new_context),
    FUNCTION(MAC_FREECTX, free_context),
    FUNCTION(MAC_DUPCTX, duplicate),
    FUNCTION(MAC_INIT, begin),
    FUNCTION(MAC_UPDATE, update),
    FUNCTION(MAC_FINAL, finish),
    FUNCTION(MAC_GET_CTX_PARAMS, get_params),
    FUNCTION(MAC_GETTABLE_CTX_PARAMS, gettable_params),
    FUNCTION(MAC_SET_CTX_PARAMS, set_params),
    FUNCTION(MAC_SETTABLE_CTX_PARAMS, settable_params),
    {0, NULL},
};
