#include "tls/proxy/key_files.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/util/terminal.h"

#define MAX_CERTIFICATES 256

static bool add_file(struct words *files, const char *path) {
    if (files->count == MAX_CERTIFICATES) {
        complain("the proxy takes at most %d certificates", MAX_CERTIFICATES);
        return false;
    }
    files->items[files->count++] = path;
    return true;
}

static const char *extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : strchr(path, '\0');
}

static bool add_file_or_folder(struct arena *arena, struct words *files, const char *path,
                               const char *extension) {
    struct dirent **entries;
    const int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0) {
        return add_file(files, path); /* whoever opens it says what is wrong with it */
    }
    const size_t before = files->count;
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (ok && name[0] != '.' && strcmp(extension_of(name), extension) == 0) {
            ok = add_file(files, arena_printf(arena, "%s/%s", path, name));
        }
        free(entries[i]);
    }
    free(entries);
    if (ok && files->count == before) {
        complain("the folder %s has no *%s", path, extension);
        return false;
    }
    return ok;
}

static bool expand(struct arena *arena, const char *option, const char *list, const char *extension,
                   struct words *files) {
    struct words given = {&list, 1};
    /* One name may hold a comma. */
    if (access(list, F_OK) != 0 && !split_list(arena, option, list, &given)) {
        return false;
    }
    for (size_t i = 0; i < given.count; i++) {
        if (!add_file_or_folder(arena, files, given.items[i], extension)) {
            return false;
        }
    }
    return true;
}

static const char *default_key(struct arena *arena, const char *certificate) {
    const int stem = (int)(extension_of(certificate) - certificate);
    const char *beside = arena_printf(arena, "%.*s.key", stem, certificate);
    return access(beside, F_OK) == 0 ? beside : certificate;
}

bool key_files_pair(struct arena *arena, const char *certificate_list, const char *key_list,
                    struct words *certificates, struct words *keys) {
    *certificates = (struct words){arena_alloc(arena, MAX_CERTIFICATES + 1, sizeof(char *)), 0};
    *keys = (struct words){arena_alloc(arena, MAX_CERTIFICATES + 1, sizeof(char *)), 0};
    if (!expand(arena, "cert", certificate_list, ".crt", certificates) ||
        (key_list && !expand(arena, "key", key_list, ".key", keys))) {
        return false;
    }
    for (size_t i = 0; !key_list && i < certificates->count; i++) {
        keys->items[keys->count++] = default_key(arena, certificates->items[i]);
    }
    if (keys->count != certificates->count) {
        complain("each --cert needs its --key, but there are %zu and %zu", certificates->count,
                 keys->count);
        return false;
    }
    return true;
}
