#include "tls/provider/host.h"

#include <dlfcn.h>

#define LINKED(name) name,
struct host host = {HOST_FUNCTIONS(LINKED)};

/* A program with a static libcrypto may export none of it. `host` then stays the one we link to. */
bool host_find(const OSSL_DISPATCH *core) {
    Dl_info owner;
    void *library = dladdr(core, &owner) ? dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library) {
        return false;
    }
    struct host found;
    bool is_whole = true;
#define FIND(name) is_whole &= (*(void **)&found.name = dlsym(library, #name)) != NULL;
    HOST_FUNCTIONS(FIND)
    /* Compares the version strings' addresses, because one function can have two addresses. */
    if (!is_whole || found.OpenSSL_version(OPENSSL_VERSION) == OpenSSL_version(OPENSSL_VERSION)) {
        dlclose(library);
        return false;
    }
    host = found;
    return true;
}
