/* Options whose values are the words that their help lists, as in "a|b|c". */
#ifndef BACKENDS_AESNI_CHOICE_H
#define BACKENDS_AESNI_CHOICE_H

#include <cipherbed/backend.h>
#include <stdbool.h>

/* The position of the option's value among its words, or 0 if it is not given. False, with an
 * error, for any other value. */
static inline bool read_choice(const cb_option_help *help, const cb_option *options,
                               uint64_t option_count, int *position, cb_error *error) {
    const char *value = cb_option_value(options, option_count, help->name, NULL);
    *position = 0;
    for (const char *word = help->values; *word; ++*position) {
        const size_t len = strcspn(word, "|");
        if (!value || (strlen(value) == len && strncmp(value, word, len) == 0)) {
            return true;
        }
        word += len + (word[len] == '|');
    }
    cb_fail(error, CB_BAD_ARGUMENT, "%s must be one of %s, not '%s'", help->name, help->values,
            value);
    return false;
}

#endif
