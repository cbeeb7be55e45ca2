/* The OpenSSL that `make peers` fetched. As a backend of its own it joins every default run. */
#include "backends/openssl/adapter.h"

#include <dlfcn.h>
#include <limits.h>

static const cb_option_help option_help[] = {OPENSSL_RSA_OPTION};

static cb_status open_latest(const cb_option *options, uint64_t option_count, cb_info *info,
                             void **instance, cb_error *error) {
    Dl_info own;
    const char *slash = dladdr(option_help, &own) ? strrchr(own.dli_fname, '/') : NULL;
    if (!slash) {
        return cb_unavailable(error, "it cannot find its own folder", "use openssl:lib=PATH");
    }
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s/openssl-latest/libcrypto.so",
                   (int)(slash - own.dli_fname), own.dli_fname);
    return openssl_open(path, &(option_reader){options, option_count, error, CB_OK}, info,
                        instance);
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "openssl-latest",
    .summary = "The newest OpenSSL's libcrypto, from make peers",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_latest,
    .close = openssl_close,
    .prepare_key = openssl_prepare_key,
    .free_key = rows_free_key,
    .run = openssl_run,
};
