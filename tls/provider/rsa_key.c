/* Key management is the default provider's throughout. A key reaches a backend only when a private
 * operation first needs it. */
#include "tls/provider/rsa_key.h"

#include <cipherbed/backend.h>
#include <openssl/bn.h>
#include <stdlib.h>

#include "tls/provider/builtin.h"
#include "tls/provider/rsa_queue.h"
#include "tls/provider/stats.h"

/* ---- On a backend */

enum { KEY_NUMBERS = 8 };

struct exported {
    cb_key_material material;
    bool suitable;
    uint8_t numbers[KEY_NUMBERS][CB_MAX_NUMBER_BYTES];
};

static int read_numbers(const OSSL_PARAM params[], void *argument) {
    static const char *const names[KEY_NUMBERS] = {
        OSSL_PKEY_PARAM_RSA_N,         OSSL_PKEY_PARAM_RSA_E,
        OSSL_PKEY_PARAM_RSA_D,         OSSL_PKEY_PARAM_RSA_FACTOR1,
        OSSL_PKEY_PARAM_RSA_FACTOR2,   OSSL_PKEY_PARAM_RSA_EXPONENT1,
        OSSL_PKEY_PARAM_RSA_EXPONENT2, OSSL_PKEY_PARAM_RSA_COEFFICIENT1};
    struct exported *to = argument;
    cb_key_material *m = &to->material;
    cb_bytes *const fields[KEY_NUMBERS] = {&m->n, &m->e,  &m->d,  &m->p,
                                           &m->q, &m->dp, &m->dq, &m->qinv};
    to->suitable = !OSSL_PARAM_locate_const(params, OSSL_PKEY_PARAM_RSA_FACTOR3);
    for (size_t i = 0; i < KEY_NUMBERS && to->suitable; i++) {
        const OSSL_PARAM *param = OSSL_PARAM_locate_const(params, names[i]);
        BIGNUM *number = NULL;
        if (param) {
            to->suitable =
                OSSL_PARAM_get_BN(param, &number) && BN_num_bytes(number) <= CB_MAX_NUMBER_BYTES;
        }
        if (param && to->suitable) {
            *fields[i] = (cb_bytes){to->numbers[i], (uint64_t)BN_bn2bin(number, to->numbers[i])};
        }
        BN_clear_free(number);
    }
    return 1;
}

static cb_status prepare(struct rsa_key *key, struct rsa_handle *handle, cb_error *error) {
    struct exported *exported = calloc(1, sizeof *exported);
    if (!exported) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    exported->material.size = sizeof exported->material;
    cb_status status = CB_UNSUPPORTED;
    if (BUILTIN_KEY(EXPORT, export)(key->builtin, OSSL_KEYMGMT_SELECT_KEYPAIR, read_numbers,
                                    exported) &&
        exported->suitable && rsa_key_bits(key) >= CB_MIN_RSA_BITS) {
        status = instance_key_new(handle->instance, handle->op, &exported->material, &handle->key,
                                  error);
    }
    cb_wipe(exported, sizeof *exported);
    free(exported);
    return status;
}

/* The caller holds the instance's lock, so no other thread adds a handle for the same one. */
static struct rsa_handle *handle_on(struct rsa_key *key, struct instance *instance,
                                    cb_error *error) {
    struct rsa_handle *handle = key->handles;
    while (handle && handle->instance != instance) {
        handle = handle->next;
    }
    if (handle) {
        return handle;
    }
    handle = malloc(sizeof *handle);
    if (!handle) {
        cb_fail(error, CB_NO_MEMORY, "out of memory");
        return NULL;
    }
    *handle = (struct rsa_handle){instance, CB_OP(CB_RSA_PRIVATE, rsa_key_bits(key)), .users = 1};
    const cb_status status = prepare(key, handle, error);
    if (status != CB_OK && status != CB_UNSUPPORTED) {
        free(handle);
        return NULL;
    }
    while (!atomic_compare_exchange_weak(&key->handles, &handle->next, handle)) {
    }
    return handle;
}

static cb_status try_private(struct rsa_key *key, uint8_t *block, size_t len, cb_error *error) {
    struct instance *instance = pool_instance(key->provider->rsa, error);
    if (!instance) {
        return CB_UNAVAILABLE;
    }
    pthread_mutex_lock(&instance->lock);
    struct rsa_handle *handle = handle_on(key, instance, error);
    pthread_mutex_unlock(&instance->lock);
    return !handle       ? CB_BAD_KEY
           : handle->key ? rsa_queue_run(handle, block, len, error)
                         : CB_UNSUPPORTED;
}

cb_status rsa_key_private(struct rsa_key *key, uint8_t *block, size_t len) {
    cb_error error;
    cb_status status;
    do {
        status = try_private(key, block, len, &error);
    } while (status == CB_BUSY);
    if (status == CB_OUT_OF_RANGE) { /* the caller's mistake, not the backend's */
        HOST_RAISE(PROV_R_INVALID_DATA, "the input is not below the modulus");
    } else if (status != CB_OK && status != CB_UNSUPPORTED) {
        report_failure(&error);
    }
    return status;
}

static void release_handles(struct rsa_key *key) {
    for (struct rsa_handle *handle = atomic_exchange(&key->handles, NULL), *next; handle;
         handle = next) {
        struct instance *instance = handle->instance;
        next = handle->next;
        if (!instance_is_inherited(instance)) {
            pthread_mutex_lock(&instance->lock);
            rsa_handle_release(handle);
            pthread_mutex_unlock(&instance->lock);
        }
    }
}

/* ---- Lifetime */

static struct rsa_key *wrap(struct provider *provider, void *builtin) {
    struct rsa_key *key = builtin ? malloc(sizeof *key) : NULL;
    if (key) {
        *key = (struct rsa_key){.provider = provider, .builtin = builtin, .references = 1};
    } else {
        BUILTIN_KEY(FREE, free)(builtin);
    }
    return key;
}

static void *new_key(void *provider) {
    return wrap(provider_of(provider), BUILTIN_KEY(NEW, new)(builtin_context()));
}

static void free_key(void *data) {
    struct rsa_key *key = data;
    if (key && --key->references == 0) {
        release_handles(key);
        BUILTIN_KEY(FREE, free)(key->builtin);
        free(key);
    }
}

static void *duplicate(const void *data, int selection) {
    const struct rsa_key *key = data;
    return wrap(key->provider, BUILTIN_KEY(DUP, dup)(key->builtin, selection));
}

void rsa_key_hold(struct rsa_key **holder, struct rsa_key *key) {
    if (key) {
        key->references++;
    }
    free_key(*holder);
    *holder = key;
}

/* ---- Generation */

struct generation {
    struct provider *provider;
    void *builtin;
};

static void *start_generation(void *provider, int selection, const OSSL_PARAM params[]) {
    struct generation *self = malloc(sizeof *self);
    void *builtin =
        self ? BUILTIN_KEY(GEN_INIT, gen_init)(builtin_context(), selection, params) : NULL;
    if (!builtin) {
        free(self);
        return NULL;
    }
    *self = (struct generation){provider_of(provider), builtin};
    return self;
}

static int set_generation(void *context, const OSSL_PARAM params[]) {
    const struct generation *self = context;
    return BUILTIN_KEY(GEN_SET_PARAMS, gen_set_params)(self->builtin, params);
}

static const OSSL_PARAM *settable_for_generation(void *context, void *provider) {
    (void)context, (void)provider;
    return BUILTIN_KEY(GEN_SETTABLE_PARAMS, gen_settable_params)(NULL, builtin_context());
}

static void *generate(void *context, OSSL_CALLBACK *progress, void *argument) {
    const struct generation *self = context;
    return wrap(self->provider, BUILTIN_KEY(GEN, gen)(self->builtin, progress, argument));
}

static void end_generation(void *context) {
    struct generation *self = context;
    if (self) {
        BUILTIN_KEY(GEN_CLEANUP, gen_cleanup)(self->builtin);
        free(self);
    }
}

/* ---- Queries, import and export */

static void *builtin_of(const void *key) {
    return key ? ((const struct rsa_key *)key)->builtin : NULL;
}

static int get_params(void *key, OSSL_PARAM params[]) {
    return BUILTIN_KEY(GET_PARAMS, get_params)(builtin_of(key), params);
}

static const OSSL_PARAM *gettable_params(void *provider) {
    (void)provider;
    return BUILTIN_KEY(GETTABLE_PARAMS, gettable_params)(builtin_context());
}

size_t rsa_key_bits(const struct rsa_key *key) {
    size_t bits = 0;
    OSSL_PARAM params[] = {OSSL_PARAM_size_t(OSSL_PKEY_PARAM_BITS, &bits), OSSL_PARAM_END};
    return BUILTIN_KEY(GET_PARAMS, get_params)(key->builtin, params) ? bits : 0;
}

static int has(const void *key, int selection) {
    return BUILTIN_KEY(HAS, has)(builtin_of(key), selection);
}

static int match(const void *one, const void *other, int selection) {
    return BUILTIN_KEY(MATCH, match)(builtin_of(one), builtin_of(other), selection);
}

static int validate(const void *key, int selection, int depth) {
    return BUILTIN_KEY(VALIDATE, validate)(builtin_of(key), selection, depth);
}

static int import_key(void *key, int selection, const OSSL_PARAM params[]) {
    if (key) {
        release_handles(key);
    }
    return BUILTIN_KEY(IMPORT, import)(builtin_of(key), selection, params);
}

static int export_key(void *key, int selection, OSSL_CALLBACK *receive, void *argument) {
    return BUILTIN_KEY(EXPORT, export)(builtin_of(key), selection, receive, argument);
}

static const OSSL_PARAM *import_types(int selection) {
    return BUILTIN_KEY(IMPORT_TYPES, import_types)(selection);
}

static const OSSL_PARAM *export_types(int selection) {
    return BUILTIN_KEY(EXPORT_TYPES, export_types)(selection);
}

const OSSL_DISPATCH rsa_key_functions[] = {
    FUNCTION(KEYMGMT_NEW, new_key),
    FUNCTION(KEYMGMT_FREE, free_key),
    FUNCTION(KEYMGMT_DUP, duplicate),
    FUNCTION(KEYMGMT_GEN_INIT, start_generation),
    FUNCTION(KEYMGMT_GEN_SET_PARAMS, set_generation),
    FUNCTION(KEYMGMT_GEN_SETTABLE_PARAMS, settable_for_generation),
    FUNCTION(KEYMGMT_GEN, generate),
    FUNCTION(KEYMGMT_GEN_CLEANUP, end_generation),
    FUNCTION(KEYMGMT_GET_PARAMS, get_params),
    FUNCTION(KEYMGMT_GETTABLE_PARAMS, gettable_params),
    FUNCTION(KEYMGMT_HAS, has),
    FUNCTION(KEYMGMT_MATCH, match),
    FUNCTION(KEYMGMT_VALIDATE, validate),
    FUNCTION(KEYMGMT_IMPORT, import_key),
    FUNCTION(KEYMGMT_IMPORT_TYPES, import_types),
    FUNCTION(KEYMGMT_EXPORT, export_key),
    FUNCTION(KEYMGMT_EXPORT_TYPES, export_types),
    {0, NULL},
};
