/* Reads a secret key from a file, in which it may be raw or hex. */
#include <ctype.h>
#include <stdlib.h>

#include "harness/cli/session.h"
#include "harness/util/file.h"

static bool is_line_of_text(const char *data, size_t len) {
    for (size_t i = 0; i < len; i++) {
        if (!isprint((unsigned char)data[i]) && !isspace((unsigned char)data[i])) {
            return false;
        }
    }
    return len > 0 && data[len - 1] == '\n';
}

bool secret_file_read(struct command_job *job, const char *format, uint64_t len, cb_error *error) {
    const char *path = job->key_file;
    struct arena *arena = job->arena;
    size_t size;
    char *data = file_read(path, MAX_KEY_FILE_BYTES, &size, error);
    if (!data) {
        return false;
    }
    const cb_bytes raw = {arena_copy(arena, data, size), size};
    const bool fits_raw = len == 0 || raw.len == len, ends_line = is_line_of_text(data, size);
    cb_error flaw;
    cb_bytes hex = {0};
    struct key_reading pair = {job->take_key_pair, arena, .key = &job->key};
    const bool is_pair = pair.take && !format && !fits_raw && key_pair_read(&pair, &data, &size);
    data = text_normalise(data, &size);
    const bool is_hex = hex_decode(arena, data, size, HEX_BYTES, &hex, &flaw);
    const bool says_hex = format ? strcmp(format, "hex") == 0 : is_hex && !strncmp(data, "0x", 2);
    cb_wipe(data, size);
    free(data);

    if (is_pair || *pair.why.message) {
        cb_fail(error, CB_BAD_KEY, "%s: %s", path, pair.why.message);
        return is_pair;
    }
    job->key.secret = says_hex || (!format && !fits_raw) ? hex : raw;
    if (says_hex && !is_hex) {
        cb_fail(error, CB_BAD_KEY, "%s: %s", path, flaw.message);
    } else if (format || says_hex || (is_hex && !fits_raw) || (fits_raw && !is_hex && !ends_line)) {
        return true;
    } else if (!fits_raw) {
        cb_fail(error, CB_BAD_KEY, "%s has %llu bytes: neither a raw key of %llu, nor hex (%s)",
                path, (unsigned long long)raw.len, (unsigned long long)len, flaw.message);
    } else {
        cb_fail(error, CB_BAD_KEY, "%s %s", path,
                is_hex ? "could be hex or raw bytes; say which with --key-format hex or raw"
                       : "is text that ends in a newline; remove it, or keep it in the key with "
                         "--key-format raw");
    }
    return false;
}
