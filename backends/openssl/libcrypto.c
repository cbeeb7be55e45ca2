#include "libcrypto.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_LIBRARY "libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)

// clang-format off
#define BIGNUM_CALLS(X)                                                                            \
    X(BN_CTX_new) X(BN_CTX_start) X(BN_CTX_get) X(BN_CTX_end) X(BN_CTX_free) X(BN_MONT_CTX_new)    \
    X(BN_MONT_CTX_set) X(BN_MONT_CTX_free) X(BN_bin2bn) X(BN_bn2binpad) X(BN_set_flags) X(BN_add)  \
    X(BN_mul) X(BN_nnmod) X(BN_to_montgomery) X(BN_mod_mul_montgomery) X(BN_mod_sub) X(BN_mod_exp) \
    X(BN_mod_exp_mont) X(BN_mod_exp_mont_consttime) X(BN_mod_exp_mont_consttime_x2)

static const struct symbol {
    const char *name;
    size_t offset;
} symbols[] = {
#define IN_TABLE(name) {#name, offsetof(libcrypto, name)},
#define IN_BIGNUM(name) {#name, offsetof(libcrypto, bn.name)},
    LIBCRYPTO_CALLS(IN_TABLE)
    BIGNUM_CALLS(IN_BIGNUM)
}, p256_symbols[] = {P256_CALLS(IN_TABLE)},
   setting_symbols[] = {IN_TABLE(OSSL_PROVIDER_add_conf_parameter)};
// clang-format on

/* A library's calls to its own functions go first to any of the same name that the program has, and
 * Debian's libcrypto is not linked to prevent it. RTLD_DEEPBIND does, but ASan forbids that. */
static int binding(void) {
    const bool clashes = dlsym(RTLD_DEFAULT, "OpenSSL_version_num") != NULL;
    return clashes && !dlsym(RTLD_DEFAULT, "__asan_init") ? RTLD_DEEPBIND : 0;
}

/* Never unloaded: libcrypto leaves exit handlers behind. */
static void *load(const char *file) {
    return dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | binding());
}

static bool find_in_folder(const char *folder, size_t len, char file[PATH_MAX]) {
    for (int major = 4; major >= 3; major--) {
        if (snprintf(file, PATH_MAX, "%.*s/libcrypto.so.%d", (int)len, folder, major) < PATH_MAX &&
            access(file, F_OK) == 0) {
            return true;
        }
    }
    return false;
}

/* The loader would look there only for the system's major version. */
static bool find_in_library_path(char file[PATH_MAX]) {
    for (const char *rest = secure_getenv("LD_LIBRARY_PATH"); rest && *rest;) {
        const size_t len = strcspn(rest, ":");
        if (len > 0 && find_in_folder(rest, len, file)) {
            return true;
        }
        rest += len + (rest[len] == ':');
    }
    return false;
}

/* Gives the first name that the library lacks, or NULL. */
static const char *bind_all(libcrypto *lib, void *handle, const struct symbol *wanted,
                            size_t count) {
    for (const struct symbol *symbol = wanted; symbol < wanted + count; symbol++) {
        void *address = dlsym(handle, symbol->name);
        if (!address) {
            return symbol->name;
        }
        memcpy((char *)lib + symbol->offset, (const void *)&address, sizeof address);
    }
    return NULL;
}

static cb_status bind_calls(libcrypto *lib, void *handle, const char *file, cb_error *error) {
    const char *missing = bind_all(lib, handle, symbols, CB_COUNT(symbols));
    if (missing) {
        return cb_fail(error, CB_BAD_ARGUMENT,
                       "not a libcrypto of OpenSSL 3 or 4, as it has no %s: %s", missing, file);
    }
    lib->has_p256_calls = !bind_all(lib, handle, p256_symbols, CB_COUNT(p256_symbols));
    (void)bind_all(lib, handle, setting_symbols, CB_COUNT(setting_symbols));
    const unsigned long major = lib->OpenSSL_version_num() >> 28;
    if (major != 3 && major != 4) {
        return cb_fail(error, CB_BAD_ARGUMENT, "not a libcrypto of OpenSSL 3 or 4, but of %lu: %s",
                       major, file);
    }
    return CB_OK;
}

static cb_status load_file(libcrypto *lib, const char *file, cb_error *error) {
    const bool is_shared = dlopen(file, RTLD_NOW | RTLD_NOLOAD) != NULL;
    void *handle = load(file);
    if (!handle) {
        return cb_fail(error, CB_BAD_ARGUMENT, "cannot load libcrypto: %s", dlerror());
    }
    const cb_status status = bind_calls(lib, handle, file, error);

    /* openssl.cnf is for the program's OpenSSL. It may name modules that suit no other. */
    if (status == CB_OK && !is_shared) {
        (void)lib->OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
    }
    return status;
}

static cb_status load_named(libcrypto *lib, const char *path, cb_error *error) {
    char file[PATH_MAX];
    struct stat found;
    if (stat(path, &found) != 0 || !realpath(path, file)) {
        return cb_fail(error, CB_BAD_ARGUMENT, "cannot read lib '%s': %s", path, strerror(errno));
    }
    if (S_ISDIR(found.st_mode) && !find_in_folder(path, strlen(path), file)) {
        return cb_fail(error, CB_BAD_ARGUMENT, "no libcrypto.so.3 or libcrypto.so.4 in %s", path);
    }
    if (!S_ISDIR(found.st_mode) && !S_ISREG(found.st_mode)) {
        return cb_fail(error, CB_BAD_ARGUMENT, "lib is neither a file nor a folder: %s", path);
    }
    return load_file(lib, file, error);
}

static cb_status load_default(libcrypto *lib, cb_error *error) {
    char file[PATH_MAX];
    if (load_file(lib, find_in_library_path(file) ? file : SYSTEM_LIBRARY, error) == CB_OK) {
        return CB_OK;
    }
    (void)snprintf(error->fix, sizeof error->fix, "install OpenSSL 3 or 4, or give lib=PATH");
    return CB_UNAVAILABLE;
}

cb_status libcrypto_open(libcrypto *lib, const char *path, cb_error *error) {
    /* The first library of a name answers all later requests for it, ours or the program's. */
    (void)load(SYSTEM_LIBRARY);
    const cb_status status = path ? load_named(lib, path, error) : load_default(lib, error);
    if (status != CB_OK) {
        return status;
    }
    lib->context = lib->OSSL_LIB_CTX_new();
    lib->provider = lib->context ? lib->OSSL_PROVIDER_load(lib->context, "default") : NULL;
    return lib->provider ? CB_OK : libcrypto_failure(lib, error);
}

void libcrypto_close(libcrypto *lib) {
    if (lib->provider) {
        lib->OSSL_PROVIDER_unload(lib->provider);
    }
    if (lib->context) {
        lib->OSSL_LIB_CTX_free(lib->context);
    }
}

cb_status libcrypto_failure(const libcrypto *lib, cb_error *error) {
    const char *reason = lib->ERR_reason_error_string(lib->ERR_peek_last_error());
    lib->ERR_clear_error();
    return cb_fail(error, CB_DEVICE_ERROR, "OpenSSL failed: %s", reason ? reason : "no reason");
}
