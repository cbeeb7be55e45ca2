#include "harness/util/arguments.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "harness/util/terminal.h"

#define MAX_SECONDS 1e6

/* Levenshtein's, ignoring case. `b` is shorter than a row. */
static size_t edit_distance(const char *a, const char *b) {
    size_t row[sizeof((struct nearest){0}.best)] = {0};
    const size_t len = strlen(b);
    for (size_t j = 0; j <= len; j++) {
        row[j] = j;
    }
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= len; j++) {
            const bool differ = tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
            const size_t replaced = diagonal + differ;
            diagonal = row[j];
            const size_t added_or_dropped = MIN(row[j], row[j - 1]) + 1;
            row[j] = MIN(replaced, added_or_dropped);
        }
    }
    return row[len];
}

void nearest_offer(struct nearest *nearest, const char *candidate) {
    if (strlen(candidate) >= sizeof nearest->best) {
        return;
    }
    /* A word that was cut short is nearer than its missing letters make it look. */
    const bool is_start = strncasecmp(nearest->word, candidate, strlen(nearest->word)) == 0;
    const size_t distance = is_start ? 1 : 2 * edit_distance(nearest->word, candidate);
    if (!nearest->best[0] || distance < nearest->distance) {
        (void)snprintf(nearest->best, sizeof nearest->best, "%s", candidate);
        nearest->distance = distance;
    }
}

const char *nearest_advice(struct nearest *nearest, const char *dashes, const char *otherwise) {
    (void)snprintf(nearest->advice, sizeof nearest->advice, "did you mean %.2s%s?", dashes,
                   nearest->best);
    const size_t edits_allowed = (strlen(nearest->word) + 2) / 3;
    return *nearest->best && nearest->distance <= 2 * edits_allowed ? nearest->advice : otherwise;
}

static void print_help(const struct command_syntax *syntax) {
    printf("Usage: cipherbed %s\n\n%s\n\nOptions:\n", syntax->usage, syntax->description);
    struct table table = {.alignment = "ll"};
    for (size_t i = 0; i < syntax->option_count; i++) {
        const struct command_option *option = &syntax->options[i];
        table_add(&table, STYLE_PLAIN, "  --%s%s%s", option->name, option->value_name ? " " : "",
                  option->value_name ? option->value_name : "");
        table_add(&table, STYLE_PLAIN, "%s", option->help);
    }
    table_print(&table, stdout);
    printf("\nExamples:\n%s", syntax->examples);
}

static const struct command_option *find_option(const struct command_syntax *syntax,
                                                const char *command, const char *given) {
    struct nearest nearest = {.word = given + strspn(given, "-")};
    for (size_t i = 0; i < syntax->option_count; i++) {
        if (nearest.word == given + 2 && strcmp(syntax->options[i].name, nearest.word) == 0) {
            return &syntax->options[i];
        }
        nearest_offer(&nearest, syntax->options[i].name);
    }
    complain("%s has no option '%s'; %s", command, given,
             nearest_advice(&nearest, "--", "see --help"));
    return NULL;
}

/* Takes the option at argv[*index], with its value. */
static bool take_option(char **argv, int *index, const struct command_syntax *syntax,
                        struct arena *arena, bool *seen) {
    const char *word = argv[*index];
    const char *equals = strchr(word, '=');
    const struct command_option *option =
        find_option(syntax, argv[0], arena_copy(arena, word, strcspn(word, "=")));
    if (!option) {
        return false;
    }
    const char *value = equals ? equals + 1 : option->value_name ? argv[++*index] : "";
    if (!value || (equals && !option->value_name)) {
        complain("--%s %s", option->name, value ? "takes no value" : "needs a value");
        return false;
    }
    seen += option - syntax->options;
    *option->value =
        *seen && option->is_list ? arena_printf(arena, "%s,%s", *option->value, value) : value;
    *seen = true;
    return true;
}

bool parse_arguments(int argc, char **argv, const struct command_syntax *syntax,
                     struct arena *arena, struct words *operands, int *status) {
    struct words found = {arena_alloc(arena, (size_t)argc, sizeof(char *)), 0};
    bool *seen = arena_alloc(arena, syntax->option_count, sizeof *seen);
    bool options_ended = false;
    *status = EXIT_BAD_INPUT;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            found.items[found.count++] = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            print_help(syntax);
            *status = EXIT_ALL_WELL;
            return false;
        } else if (!take_option(argv, &i, syntax, arena, seen)) {
            return false;
        }
    }
    if (found.count && !syntax->takes_operands) {
        complain("unexpected argument '%s'; see `cipherbed %s --help`", found.items[0], argv[0]);
        return false;
    }
    if (operands) {
        *operands = found;
    }
    *status = EXIT_ALL_WELL;
    return true;
}

bool split_list(struct arena *arena, const char *option, const char *text, struct words *items) {
    *items = (struct words){arena_alloc(arena, strlen(text) + 2, sizeof(char *)), 0};
    for (char *rest = arena_copy(arena, text, strlen(text)); rest;) {
        char *item = strsep(&rest, ",");
        item += strspn(item, " ");
        for (size_t len = strlen(item); len > 0 && item[len - 1] == ' '; len--) {
            item[len - 1] = '\0';
        }
        if (!*item) {
            complain("--%s has an empty item in '%s'", option, text);
            return false;
        }
        items->items[items->count++] = item;
    }
    return true;
}

static const char *in_units(uint64_t count, char text[32]) {
    static const char *const units[] = {"", "K", "M", "G"};
    size_t unit = 0;
    for (; unit < 3 && count > 1024 && count % 1024 == 0; unit++) {
        count /= 1024;
    }
    const bool one_more = unit > 0 && unit < 3 && count == 1024;
    (void)snprintf(text, 32, "%" PRIu64 "%s", one_more ? 1 : count, units[unit + one_more]);
    return text;
}

bool parse_count(const char *option, const char *text, uint64_t min, uint64_t max,
                 uint64_t *count) {
    static const char prefixes[] = "kmg";
    char *end;
    *count = strtoull(text, &end, 10); /* saturates */
    const char *prefix = *end ? strchr(prefixes, tolower((unsigned char)*end)) : NULL;
    end += prefix != NULL;
    const bool well_ended =
        !*end || strcasecmp(end, "b") == 0 || (prefix && strcasecmp(end, "ib") == 0);
    if (!isdigit((unsigned char)*text) || !well_ended) {
        complain("--%s needs a whole number, not '%s'", option, text);
        return false;
    }
    const int shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
    char limit[32];
    if (*count > max >> shift) {
        complain("--%s %s is past the limit of %s", option, text, in_units(max, limit));
        return false;
    }
    *count <<= shift;
    if (*count < min) {
        complain("--%s must be at least %" PRIu64, option, min);
        return false;
    }
    return true;
}

bool parse_seconds(const char *option, const char *text, double *seconds) {
    char *end;
    *seconds = strtod(text, &end);
    if (end == text || *end || !(*seconds > 0 && *seconds <= MAX_SECONDS)) {
        complain("--%s needs a number of seconds above 0 and up to %.0f, not '%s'", option,
                 MAX_SECONDS, text);
        return false;
    }
    return true;
}
