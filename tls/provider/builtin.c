#include "tls/provider/builtin.h"

#include <openssl/provider.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <string.h>

/* Never freed: other threads' random generators point into it until those threads end. */
static OSSL_LIB_CTX *library;
static OSSL_PROVIDER *provider;
static const OSSL_DISPATCH *rsa[OSSL_OP__HIGHEST + 1];
static bool started;

static bool find_rsa(int operation) {
    int no_cache;
    const OSSL_ALGORITHM *algorithm = OSSL_PROVIDER_query_operation(provider, operation, &no_cache);
    for (; algorithm && algorithm->algorithm_names; algorithm++) {
        if (strncmp(algorithm->algorithm_names, "RSA:", 4) == 0) {
            rsa[operation] = algorithm->implementation;
            return true;
        }
    }
    return false;
}

static void start(void) {
    library = OSSL_LIB_CTX_new();
    provider = library ? OSSL_PROVIDER_load(library, "default") : NULL;
    started = provider && find_rsa(OSSL_OP_KEYMGMT) && find_rsa(OSSL_OP_SIGNATURE) &&
              find_rsa(OSSL_OP_ASYM_CIPHER);
}

bool builtin_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pthread_once(&once, start) == 0 && started;
}

OSSL_LIB_CTX *builtin_library(void) {
    return library;
}

void *builtin_context(void) {
    return OSSL_PROVIDER_get0_provider_ctx(provider);
}

const OSSL_DISPATCH *builtin_rsa(int operation, int function_id) {
    const OSSL_DISPATCH *entry = rsa[operation];
    while (entry->function_id && entry->function_id != function_id) {
        entry++;
    }
    return entry;
}

bool builtin_random(void *bytes, size_t len) {
    return RAND_priv_bytes_ex(library, bytes, len, 0) == 1;
}
