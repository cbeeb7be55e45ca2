/* The file that CIPHERBED_STATS names, which gets the counters at exit. */
#include <cipherbed/backend.h>
#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tls/provider/provider.h"
#include "tls/provider/stats.h"

enum { REWRITES = 3 };

static char path[2 * PATH_MAX];

/* The provider cannot know which files its program reads, so it replaces only counters. */
static cb_status check_replaceable(cb_error *error) {
    struct stat file;
    if (stat(path, &file) != 0 || (S_ISREG(file.st_mode) && file.st_size == 0)) {
        return CB_OK;
    }
    json_t *old = S_ISREG(file.st_mode) ? json_load_file(path, 0, NULL) : NULL;
    const bool is_ours = json_object_get(old, "format") && json_object_get(old, "rsa_batch_sizes");
    json_decref(old);
    return is_ours
               ? CB_OK
               : cb_fail(error, CB_BAD_ARGUMENT,
                         "CIPHERBED_STATS would replace %s, which is not a file of counters", path);
}

static bool write_whole(const char *text) {
    char temporary[sizeof path + 32];
    (void)snprintf(temporary, sizeof temporary, "%s.%ld.new", path, (long)getpid());
    FILE *file = fopen(temporary, "wxe");
    if (!file) {
        return false;
    }
    const bool written = fprintf(file, "%s\n", text) > 0;
    if (fclose(file) == 0 && written && rename(temporary, path) == 0) {
        return true;
    }
    const int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

/* Forked processes share the counters and the file. If the counts changed during a write, that
 * write may have replaced another process's newer one, so it is repeated. */
static void write_at_exit(void) {
    cb_error error;
    if (check_replaceable(&error) != CB_OK) {
        (void)fprintf(stderr, "cipherbed provider: %s, so they are not written\n", error.message);
        return;
    }
    char *written = NULL;
    for (int attempt = 0; attempt < REWRITES; attempt++) {
        char *text = cb_provider_stats();
        const bool settled = !text || (written && strcmp(text, written) == 0);
        free(written);
        written = text;
        if (settled) {
            break;
        }
        if (!write_whole(text)) {
            (void)fprintf(stderr, "cipherbed provider: cannot write %s: %s\n", path,
                          strerror(errno));
            break;
        }
    }
    free(written);
}

/* The path is made absolute, because a daemon changes directory. A link is followed. */
static void find_path(void) {
    const char *file = secure_getenv("CIPHERBED_STATS");
    if (file && *file && !realpath(file, path)) {
        char folder[PATH_MAX];
        const bool relative = *file != '/' && getcwd(folder, sizeof folder);
        (void)snprintf(path, sizeof path, "%s%s%s", relative ? folder : "", relative ? "/" : "",
                       file);
    }
}

static void watch_exit(void) {
    (void)atexit(write_at_exit);
}

cb_status stats_file_start(cb_error *error) {
    static pthread_once_t found = PTHREAD_ONCE_INIT, watched = PTHREAD_ONCE_INIT;
    pthread_once(&found, find_path);
    const cb_status status = *path ? check_replaceable(error) : CB_OK;
    if (*path && status == CB_OK) {
        pthread_once(&watched, watch_exit);
    }
    return status;
}
