/* OpenSSL has no call that signs with a given nonce, and does not export its fast inversion modulo
 * the order. ECDSA_sign_setup does all the work, but draws the nonce from its library context. So
 * it gets a context whose only random generator, defined here, hands over the task's nonce once.
 * That context serves nothing else. */
#include "adapter.h"
#include "backends/handshake_sizes.h"

#include <limits.h>
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>

#define NAME "cipherbed-nonce"

static _Thread_local const uint8_t *offered;

/* Later versions draw a byte more than they need, and drop the first. */
static int generate(void *generator, unsigned char *out, size_t len, unsigned strength,
                    int prediction_resistance, const unsigned char *extra, size_t extra_len) {
    (void)generator, (void)strength, (void)prediction_resistance, (void)extra, (void)extra_len;
    if (!offered || len < CURVE_BYTES) {
        return 0;
    }
    memset(out, 0, len - CURVE_BYTES);
    memcpy(out + len - CURVE_BYTES, offered, CURVE_BYTES);
    offered = NULL;
    return 1;
}

/* The generator has no state, and so nothing to set up, lock or free. */
static void *new_generator(void *provider, void *parent, const OSSL_DISPATCH *parent_calls) {
    (void)parent, (void)parent_calls;
    return provider;
}

static void free_generator(void *generator) {
    (void)generator;
}

static int instantiate(void *generator, unsigned strength, int prediction_resistance,
                       const unsigned char *extra, size_t extra_len, const OSSL_PARAM *settings) {
    (void)generator, (void)strength, (void)prediction_resistance, (void)extra, (void)extra_len,
        (void)settings;
    return 1;
}

static int succeed(void *generator) {
    (void)generator;
    return 1;
}

static int describe(void *generator, OSSL_PARAM *asked) {
    (void)generator;
    for (; asked->key; asked++) {
        if (strcmp(asked->key, OSSL_RAND_PARAM_MAX_REQUEST) == 0) {
            *(size_t *)asked->data = INT_MAX;
        }
    }
    return 1;
}

#define CALL(id, function) {id, (void (*)(void))(function)}

static const OSSL_ALGORITHM *list_algorithms(void *provider, int operation, int *no_cache) {
    static const OSSL_DISPATCH calls[] = {
        CALL(OSSL_FUNC_RAND_NEWCTX, new_generator),    CALL(OSSL_FUNC_RAND_FREECTX, free_generator),
        CALL(OSSL_FUNC_RAND_INSTANTIATE, instantiate), CALL(OSSL_FUNC_RAND_UNINSTANTIATE, succeed),
        CALL(OSSL_FUNC_RAND_GENERATE, generate),       CALL(OSSL_FUNC_RAND_ENABLE_LOCKING, succeed),
        CALL(OSSL_FUNC_RAND_GET_CTX_PARAMS, describe), {0},
    };
    static const OSSL_ALGORITHM generators[] = {{NAME, "provider=" NAME, calls, NULL}, {0}};
    (void)provider;
    *no_cache = 0;
    return operation == OSSL_OP_RAND ? generators : NULL;
}

static int start_provider(const OSSL_CORE_HANDLE *handle, const OSSL_DISPATCH *core,
                          const OSSL_DISPATCH **own, void **provider) {
    static const OSSL_DISPATCH calls[] = {CALL(OSSL_FUNC_PROVIDER_QUERY_OPERATION, list_algorithms),
                                          {0}};
    (void)core;
    *own = calls;
    *provider = (void *)handle; /* anything but NULL */
    return 1;
}

bool nonce_source_open(const libcrypto *lib, nonce_source *source) {
    source->context = lib->OSSL_LIB_CTX_new();
    if (!source->context ||
        !lib->OSSL_PROVIDER_add_builtin(source->context, NAME, start_provider)) {
        return false;
    }
    source->provider = lib->OSSL_PROVIDER_load(source->context, NAME);
    source->pool = lib->BN_CTX_new_ex(source->context);
    return source->provider && source->pool &&
           lib->RAND_set_seed_source_type(source->context, NAME, NULL) &&
           lib->RAND_set_DRBG_type(source->context, NAME, NULL, NULL, NULL);
}

bool nonce_set_up(const libcrypto *lib, const nonce_source *source, EC_KEY *key,
                  const uint8_t *nonce, BIGNUM **inverse, BIGNUM **r) {
    offered = nonce;
    const bool done = lib->ECDSA_sign_setup(key, source->pool, inverse, r) && !offered;
    offered = NULL;
    return done;
}

/* Otherwise the thread's exit would reach for the context, which another may have freed by then. */
void nonce_source_leave_thread(const libcrypto *lib, const nonce_source *source) {
    lib->OPENSSL_thread_stop_ex(source->context);
}

void nonce_source_close(const libcrypto *lib, const nonce_source *source) {
    lib->bn.BN_CTX_free(source->pool);
    if (source->provider) {
        lib->OSSL_PROVIDER_unload(source->provider);
    }
    if (source->context) {
        lib->OSSL_LIB_CTX_free(source->context);
    }
}
