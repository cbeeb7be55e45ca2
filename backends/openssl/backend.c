/* The system's OpenSSL, or any other that the option lib names. */
#include "adapter.h"

static cb_status open_openssl(const cb_option *options, uint64_t option_count, cb_info *info,
                              void **instance, cb_error *error) {
    option_reader reader = {options, option_count, error, CB_OK};
    return openssl_open(option_text(&reader, "lib"), &reader, info, instance);
}

static const cb_option_help option_help[] = {
    {"lib", "PATH", "a libcrypto of OpenSSL 3 or 4, or its folder (default: the system's)"},
    OPENSSL_RSA_OPTION,
};

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "openssl",
    .summary = "OpenSSL's libcrypto, with its default provider",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_openssl,
    .close = openssl_close,
    .prepare_key = openssl_prepare_key,
    .free_key = rows_free_key,
    .run = openssl_run,
};
