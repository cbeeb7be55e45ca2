/* Reads a backend's options. After a bad value, the reader's status is CB_BAD_ARGUMENT and its
 * error names the option, so `open` reads them all and then checks once. */
#ifndef BACKENDS_OPTIONS_H
#define BACKENDS_OPTIONS_H

#include <cipherbed/backend.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct option_reader {
    const cb_option *options;
    uint64_t count;
    cb_error *error;
    cb_status status;
} option_reader;

/* NULL if the option is not given. */
static inline const char *option_text(const option_reader *reader, const char *name) {
    return cb_option_value(reader->options, reader->count, name, NULL);
}

/* For an option whose help lists its values, as in "a|b|c". Gives the position of its value in
 * that list, or `fallback` if it is absent or bad. */
static inline int option_choice(option_reader *reader, const cb_option_help *help, int fallback) {
    const char *value = option_text(reader, help->name);
    if (!value) {
        return fallback;
    }
    char listed[128] = "";
    int position = 0;
    for (const char *word = help->values; *word; position++) {
        const size_t len = strcspn(word, "|"), used = strlen(listed);
        if (strlen(value) == len && strncmp(value, word, len) == 0) {
            return position;
        }
        const char *separator = word[len] ? ", " : " or ";
        (void)snprintf(listed + used, sizeof listed - used, "%s%.*s", used ? separator : "",
                       (int)len, word);
        word += len + (word[len] == '|');
    }
    reader->status = cb_fail(reader->error, CB_BAD_ARGUMENT, "%s must be %s, not '%s'", help->name,
                             listed, value);
    return fallback;
}

/* Gives `fallback` if the option is absent or bad. The suffixes K, M and G are powers of 1024. */
static inline uint64_t option_number(option_reader *reader, const char *name, uint64_t least,
                                     uint64_t most, uint64_t fallback) {
    static const char units[] = "KMGkmg";
    const char *text = option_text(reader, name);
    if (!text) {
        return fallback;
    }
    char *end;
    const uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    const unsigned shift = unit ? 10 * (unsigned)((unit - units) % 3 + 1) : 0;
    if (*text < '0' || *text > '9' || end[unit != NULL] || number > most >> shift ||
        number << shift < least) {
        reader->status = cb_fail(reader->error, CB_BAD_ARGUMENT,
                                 "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                                 name, least, most, text);
        return fallback;
    }
    return number << shift;
}

#endif
