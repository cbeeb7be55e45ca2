#include "tls/provider/host.h"

#include <dlfcn.h>

#define LINKED(name) name,
struct host host = {HOST_FUNCTIONS(LINKED)};

/* A program that has libcrypto linked into itself may export none of it. Then ours must do. */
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
    /* A function can have two addresses, but each library has one text of its version. */
    if (!is_whole || found.OpenSSL_version(OPENSSL_VERSION) == OpenSSL_version(OPENSSL_VERSION)) {
        dlclose(library);
        return false;
    }
    host = found;
    return true;
}
