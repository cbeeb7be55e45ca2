#include "harness/util/file_uses.h"

#include <cipherbed/backend.h>
#include <libgen.h>
#include <limits.h>
#include <regex.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD_BYTES ((size_t)64 << 10) /* of a file, to tell its kind */
#define MAX_LINKS 40

void file_uses_add(struct file_uses *uses, struct file_use use) {
    if (use.path) {
        uses->items = grow(uses->items, uses->count, sizeof use);
        uses->items[uses->count++] = use;
    }
}

static bool matches(const char *text, const char *pattern) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
        out_of_memory();
    }
    const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

/* The ABI does not say which of a backend's options name outputs, and a backend may write one as it
 * opens. The simulators' outputs are therefore known here by name. */
void file_uses_add_backend(struct file_uses *uses, struct arena *arena, const char *spec) {
    const bool simulates = matches(spec, "(^|[/=])(rtl|cell)(\\.so)?[:+]");
    const char *separators = matches(spec, "^hybrid:") ? ":+" : ":";
    for (char *rest = arena_copy(arena, spec, strlen(spec)); rest;) {
        char *part = strsep(&rest, separators);
        char *value = strrchr(part, '=');
        const bool written = simulates && matches(part, "^(trace|profile|pipeline)=.");
        value = written ? strchr(part, '=') : value;
        const char *path = value ? value + 1 : part;
        if (written || (access(path, F_OK) == 0 && (value || matches(path, "/|\\.(so|py)$")))) {
            file_uses_add(uses, (struct file_use){written ? FILE_WRITTEN : FILE_READ,
                                                  strcmp(path, "-") ? path : "./-", "--backend",
                                                  REPLACES_TEXT});
        }
    }
}

/* Returns a string that is equal for all paths to one file: its device and inode, or, if it does
 * not exist yet, its folder's and its name. NULL for a device or a pipe, which writing spares. */
static const char *identity(struct arena *arena, const struct file_use *use) {
    struct stat status;
    const int stream = use->role == FILE_WRITTEN ? STDOUT_FILENO : STDIN_FILENO;
    const char *path = use->path, *name = "";
    if (strcmp(path, "-") == 0 ? fstat(stream, &status) : stat(path, &status)) {
        char target[PATH_MAX];
        for (int links = 0; links < MAX_LINKS; links++) {
            const int len = (int)readlink(path, target, sizeof target);
            if (len <= 0) {
                break;
            }
            const char *folder = *target == '/' ? "" : dirname(arena_printf(arena, "%s", path));
            path = arena_printf(arena, "%s/%.*s", folder, len, target);
        }
        name = basename(arena_printf(arena, "%s", path));
        if (stat(dirname(arena_printf(arena, "%s", path)), &status) != 0) {
            return NULL;
        }
    } else if (!S_ISREG(status.st_mode)) {
        return NULL;
    }
    return arena_printf(arena, "%ju %ju %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                        name);
}

/* Reads the start of a regular file; `*len` is 0 for anything else. */
static char *read_head(struct arena *arena, const char *path, size_t *len) {
    struct stat status;
    char *head = arena_alloc(arena, HEAD_BYTES + 1, 1);
    const bool ordinary = strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode);
    FILE *file = ordinary ? fopen(path, "rbe") : NULL;
    *len = file ? fread(head, 1, HEAD_BYTES, file) : 0;
    if (file) {
        (void)fclose(file);
    }
    return head;
}

static bool is_result(const char *head) {
    return matches(head, "^[[:space:]]*(\\{[[:space:]]*\"format\"|<\\?xml)");
}

/* Names the kind of file that the output would replace, if it must be kept; otherwise NULL. */
static const char *protected_kind(const struct file_use *output, const char *head, size_t len) {
    static const struct {
        const char *kind, *name, *content;
    } kinds[] = {
        {"a key file", "\\.(key|pem|der|p12|pfx|jwk)$",
         "-----BEGIN |ssh-[a-z0-9]+ "
         "AAAA|\"kty\"|^[[:space:]]*(0x)?[[:xdigit:]][[:xdigit:][:space:]:]{15,}$"},
        {"a vector or key file", "\\.(vec|rsp|req|fax)$",
         "\"testGroups\"|# *Modulus:|(^|[\r\n])[[:blank:]]*(\\[Op *=|"
         "[[:alpha:]]+[[:blank:]]*[=:][[:space:]]*(0x)?([[:xdigit:]]:?){16})"},
    };
    if (len == 0 || is_result(head) || output->replaces == REPLACES_ANY) {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (matches(output->path, kinds[i].name) || matches(head, kinds[i].content)) {
            return kinds[i].kind;
        }
    }
    /* What is not text may be a raw key, DER, UTF-16 or a plug-in. */
    const bool is_text = strlen(head) == len && !matches(head, "[^[:print:][:space:]]");
    return is_text || output->replaces == REPLACES_BYTES
               ? NULL
               : "a file that is not plain text, and may be a key";
}

bool file_must_be_kept(const char *path) {
    struct arena arena = {0};
    size_t len;
    const char *head = read_head(&arena, path, &len);
    const bool kept = protected_kind(&(struct file_use){.path = path}, head, len);
    arena_free(&arena);
    return kept;
}

static const char *name_of(const struct file_use *use) {
    return strcmp(use->path, "-") != 0 ? use->path
           : use->role == FILE_WRITTEN ? "standard output"
                                       : "standard input";
}

static bool is_safe(const struct file_uses *uses, const struct file_use *output,
                    struct arena *arena, cb_error *error) {
    size_t len;
    const char *own = identity(arena, output), *head = read_head(arena, output->path, &len);
    for (const struct file_use *other = uses->items; own && other < uses->items + uses->count;
         other++) {
        const char *its = other == output ? NULL : identity(arena, other);
        if (!its || strcmp(own, its) != 0 ||
            (other->role == FILE_FOUND && (len == 0 || is_result(head)))) {
            continue;
        }
        if (other->role == FILE_WRITTEN) {
            cb_fail(error, CB_BAD_ARGUMENT, "%s and %s both name %s", output->option, other->option,
                    name_of(output));
        } else {
            cb_fail(error, CB_BAD_ARGUMENT, "%s would overwrite %s, which this command reads",
                    output->option, name_of(other));
        }
        return false;
    }
    const char *kind = protected_kind(output, head, len);
    if (kind) {
        cb_fail(error, CB_BAD_ARGUMENT,
                "%s would overwrite %s, %s; name another file, or remove that one first",
                output->option, output->path, kind);
    }
    return !kind;
}

bool file_uses_are_safe(const struct file_uses *uses, cb_error *error) {
    bool safe = true;
    for (size_t i = 0; safe && i < uses->count; i++) {
        struct arena arena = {0};
        safe = uses->items[i].role != FILE_WRITTEN || is_safe(uses, &uses->items[i], &arena, error);
        arena_free(&arena);
    }
    return safe;
}
