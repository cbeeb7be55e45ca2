#include "harness/util/file.h"

#include <cipherbed/backend.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/util/memory.h"

static bool is_standard_stream(const char *path) {
    return strcmp(path, "-") == 0;
}

/* Fails with errno set, to EFBIG past the limit. */
static char *read_to_end(int fd, size_t limit, size_t *len) {
    size_t capacity = 1 << 16;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if ((uint64_t)status.st_size > limit) {
            errno = EFBIG;
            return NULL;
        }
        capacity += (size_t)status.st_size;
    }
    char *data = malloc(capacity + 1);
    for (*len = 0; data && *len <= limit;) {
        if (*len == capacity) {
            capacity = capacity > limit / 2 ? limit + 1 : 2 * capacity;
            char *larger = realloc(data, capacity + 1);
            if (!larger) {
                break;
            }
            data = larger;
        }
        const ssize_t got = read(fd, data + *len, capacity - *len);
        if (got == 0) {
            data[*len] = '\0';
            return data;
        }
        if (got < 0 && errno != EINTR) {
            break;
        }
        *len += got > 0 ? (size_t)got : 0;
    }
    const int cause = *len > limit ? EFBIG : errno;
    free(data);
    errno = cause;
    return NULL;
}

char *file_read(const char *path, size_t limit, size_t *len, cb_error *error) {
    const bool standard = is_standard_stream(path);
    const char *name = standard ? "standard input" : path;
    const int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    char *data = fd < 0 ? NULL : read_to_end(fd, limit, len);
    if (!data && errno == EFBIG) {
        const bool gib = limit >> 30;
        cb_fail(error, CB_TOO_LARGE, "%s is larger than the limit of %zu %s", name,
                limit >> (gib ? 30 : 20), gib ? "GiB" : "MiB");
    } else if (!data) {
        cb_fail(error, CB_BAD_ARGUMENT, "cannot read %s: %s", name, strerror(errno));
    }
    if (fd >= 0 && !standard) {
        close(fd);
    }
    return data;
}

static bool write_all(int fd, const char *data, size_t len) {
    while (len > 0) {
        const ssize_t put = write(fd, data, len);
        if (put < 0 && errno != EINTR) {
            return false;
        }
        if (put > 0) {
            data += put;
            len -= (size_t)put;
        }
    }
    return true;
}

/* Writes a temporary file and renames it. With `data` NULL, only tries to create that file. */
static bool replace(const char *path, mode_t mode, const void *data, size_t len) {
    char *resolved = realpath(path, NULL); /* replace a link's target, not the link */
    const char *target = resolved ? resolved : path;
    char *temporary = xprintf("%s.XXXXXX", target);
    const int fd = mkostemp(temporary, O_CLOEXEC);
    bool done = fd >= 0;
    if (done && data) {
        done = write_all(fd, data, len) && fchmod(fd, mode) == 0 && fsync(fd) == 0 &&
               rename(temporary, target) == 0;
    }
    const int cause = errno;
    if (fd >= 0) {
        close(fd);
        if (!done || !data) {
            unlink(temporary);
        }
    }
    free(temporary);
    free(resolved);
    errno = cause;
    return done;
}

/* For a device or a pipe, which cannot be replaced by renaming. */
static bool write_through(const char *path, const void *data, size_t len) {
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    const bool done = write_all(fd, data, len);
    return close(fd) == 0 && done;
}

static bool write_or_try(const char *path, const void *data, size_t len, cb_error *error) {
    struct stat status;
    bool done = false;
    if (is_standard_stream(path)) {
        path = "standard output";
        done = fflush(stdout) == 0 && write_all(STDOUT_FILENO, data, len);
    } else if (!*path) {
        cb_fail(error, CB_BAD_ARGUMENT, "cannot write to a file with an empty name");
        return false;
    } else if (stat(path, &status) != 0) {
        const mode_t mask = umask(0);
        umask(mask);
        done = replace(path, 0666 & ~mask, data, len);
    } else if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
    } else if (access(path, W_OK) == 0) {
        done = S_ISREG(status.st_mode) ? replace(path, status.st_mode & 0777, data, len)
                                       : !data || write_through(path, data, len);
    }
    if (!done) {
        cb_fail(error, CB_BAD_ARGUMENT, "cannot write %s: %s", path, strerror(errno));
    }
    return done;
}

bool file_can_write(const char *path, cb_error *error) {
    return write_or_try(path, NULL, 0, error);
}

bool file_write(const char *path, const void *data, size_t len, cb_error *error) {
    return write_or_try(path, data ? data : "", len, error);
}

bool file_write_new(const char *path, const void *data, size_t len, cb_error *error) {
    struct stat status;
    if (lstat(path, &status) != 0) {
        return file_write(path, data, len, error);
    }
    size_t old_len = 0;
    char *old = file_read(path, len, &old_len, error);
    const bool same = old && old_len == len && memcmp(old, data, len) == 0;
    if (!same) {
        cb_fail(error, CB_BAD_ARGUMENT, "cannot write %s: another file has that name", path);
    }
    free(old);
    return same;
}

char *installed_path(const char *relative) {
    char *program = realpath("/proc/self/exe", NULL);
    char *path = xprintf("%s/%s", program ? dirname(dirname(program)) : ".", relative);
    free(program);
    return path;
}
