#include "tls/certs/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/util/terminal.h"

static bool cannot_write(const char *path) {
    complain("cannot write %s: %s", path,
             errno == EEXIST ? "it exists, and nothing is overwritten" : strerror(errno));
    return false;
}

static bool make_folders(const char *folder) {
    char *path = xprintf("%s/", folder);
    bool made = true;
    for (char *end = strchr(path + 1, '/'); made && end; end = strchr(end + 1, '/')) {
        *end = '\0';
        made = mkdir(path, 0777) == 0 || errno == EEXIST || cannot_write(path);
        *end = '/';
    }
    made = made && (access(path, W_OK | X_OK) == 0 || cannot_write(path));
    free(path);
    return made;
}

bool outputs_can_write(const char *folder, const struct output *outputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct stat file;
        if (lstat(outputs[i].path, &file) == 0) {
            errno = EEXIST;
            return cannot_write(outputs[i].path);
        }
    }
    return make_folders(folder);
}

static bool fill(int fd, const struct output *output) {
    const mode_t users_mask = umask(0);
    umask(users_mask);
    char *data = NULL;
    for (long left = BIO_get_mem_data(output->text, &data); left > 0;) {
        const ssize_t written = write(fd, data, (size_t)left);
        if (written < 0) {
            return false;
        }
        data += written;
        left -= written;
    }
    return fchmod(fd, output->is_secret ? 0600 : 0666 & ~users_mask) == 0 && fsync(fd) == 0;
}

/* Some file systems cannot rename without replacing, and others cannot link. */
static bool take_free_name(const char *draft, const char *path) {
    return renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && link(draft, path) == 0);
}

static bool write_new(const struct output *output) {
    char *draft = xprintf("%s.XXXXXX", output->path);
    const int fd = mkstemp(draft);
    const bool written = (fd >= 0 && fill(fd, output) && take_free_name(draft, output->path)) ||
                         cannot_write(output->path);
    if (fd >= 0) {
        close(fd);
        unlink(draft);
    }
    free(draft);
    return written;
}

bool outputs_write(const struct output *outputs, size_t count) {
    size_t done = 0;
    while (done < count && write_new(&outputs[done])) {
        done++;
    }
    for (size_t i = 0; done < count && i < done; i++) {
        unlink(outputs[i].path);
    }
    return done == count;
}
