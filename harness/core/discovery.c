/* Finds backends' files. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/core/backend.h"

static char own_folder[PATH_MAX];

/* Runs at load time, because the path may be relative and the program may change directory. */
__attribute__((constructor)) static void find_own_folder(void) {
    Dl_info library;
    char path[PATH_MAX];
    if (dladdr(own_folder, &library) && realpath(library.dli_fname, path)) {
        const char *slash = strrchr(path, '/');
        (void)snprintf(own_folder, sizeof own_folder, "%.*s/cipherbed",
                       slash ? (int)(slash - path) : 0, path);
    }
}

/* Yields the folders to search, in order. `*rest` starts as search_start(). */
static bool next_folder(const char **rest, char folder[PATH_MAX]) {
    if (!*rest) {
        return false;
    }
    *rest += strspn(*rest, ":");
    const size_t len = strcspn(*rest, ":");
    (void)snprintf(folder, PATH_MAX, "%.*s", len ? (int)len : PATH_MAX - 1,
                   len ? *rest : own_folder);
    *rest = len ? *rest + len : NULL;
    return true;
}

static const char *search_start(void) {
    const char *path = secure_getenv("CIPHERBED_BACKEND_PATH");
    return path ? path : "";
}

/* The length of `name` without the suffix, or 0 if it has another. */
static size_t stem_length(const char *name, const char *suffix) {
    const size_t len = strlen(name), suffix_len = strlen(suffix);
    return len > suffix_len && strcmp(name + len - suffix_len, suffix) == 0 ? len - suffix_len : 0;
}

static bool exists(char path[PATH_MAX], const char *folder, const char *name, const char *suffix) {
    return snprintf(path, PATH_MAX, "%s/%s%s", folder, name, suffix) < PATH_MAX &&
           access(path, F_OK) == 0;
}

static cb_status explain_absence(const char *path, cb_error *error) {
    char reason[sizeof error->message] = "it was not built", fix[sizeof error->fix] = "";
    FILE *file = fopen(path, "re");
    if (file) {
        if (fgets(reason, sizeof reason, file) && fgets(fix, sizeof fix, file)) {
            *strchrnul(fix, '\n') = '\0';
        }
        *strchrnul(reason, '\n') = '\0';
        (void)fclose(file);
    }
    return cb_unavailable(error, reason, fix);
}

bool is_python_file(const char *name) {
    return stem_length(name, ".py") > 0;
}

cb_status find_backend_file(const char *name, char path[PATH_MAX], cb_error *error) {
    if (is_python_file(name)) {
        if (access(name, R_OK) != 0) {
            return cb_fail(error, CB_NOT_FOUND, "cannot read %s: %s", name, strerror(errno));
        }
        return exists(path, own_folder, "loaders/python", ".so")
                   ? CB_OK
                   : cb_unavailable(error, "the loader of Python files is missing",
                                    "build or install cipherbed again");
    }
    if (strchr(name, '/') || stem_length(name, ".so")) {
        /* dlopen would search the system's folders for a name without a slash. */
        return realpath(name, path)
                   ? CB_OK
                   : cb_fail(error, CB_NOT_FOUND, "cannot read %s: %s", name, strerror(errno));
    }
    char folder[PATH_MAX];
    for (const char *rest = search_start(); next_folder(&rest, folder);) {
        if (exists(path, folder, name, ".so")) {
            return CB_OK;
        }
        if (exists(path, folder, name, ".unavailable")) {
            return explain_absence(path, error);
        }
    }
    return cb_fail(error, CB_NOT_FOUND, "unknown backend '%s'", name);
}

/* Replaces `name` with the next in alphabetical order. Folders are small, so they are read again
 * for each, and nothing is allocated. */
static bool next_name(char name[NAME_MAX + 1]) {
    char folder[PATH_MAX], best[NAME_MAX + 1] = "", stem[NAME_MAX + 1];
    for (const char *rest = search_start(); next_folder(&rest, folder);) {
        DIR *directory = opendir(folder);
        if (!directory) {
            continue;
        }
        for (const struct dirent *entry; (entry = readdir(directory));) {
            const size_t len =
                stem_length(entry->d_name, ".so") + stem_length(entry->d_name, ".unavailable");
            (void)snprintf(stem, sizeof stem, "%.*s", (int)len, entry->d_name);
            if (strcmp(stem, name) > 0 && (!*best || strcmp(stem, best) < 0)) {
                memcpy(best, stem, sizeof best);
            }
        }
        closedir(directory);
    }
    memcpy(name, best, sizeof best);
    return *name != '\0';
}

void cb_each_backend(void (*visit)(const char *name, void *context), void *context) {
    char name[NAME_MAX + 1] = "";
    while (next_name(name)) {
        visit(name, context);
    }
}
