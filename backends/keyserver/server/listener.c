#include "backends/keyserver/server/server.h"

#include <cipherbed/backend.h>
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static bool refuse(const char *path, const char *cause, cb_error *error) {
    cb_fail(error, CB_BAD_ARGUMENT, "cannot listen on %s: %s", path, cause);
    return false;
}

static bool clear_path(const struct sockaddr_un *address, cb_error *error) {
    const char *path = address->sun_path;
    struct stat file;
    if (lstat(path, &file) != 0) {
        return true; /* bind will name any trouble */
    }
    if (!S_ISSOCK(file.st_mode)) {
        return refuse(path, "it exists and is not a socket", error);
    }
    const int fd = socket_connect(address);
    if (fd >= 0) {
        close(fd);
    }
    if (fd >= 0 || errno == EAGAIN || errno == EPROTOTYPE) {
        return refuse(path, "a server is already listening there", error);
    }
    return (errno == ECONNREFUSED && unlink(path) == 0) || refuse(path, strerror(errno), error);
}

bool listener_open(struct listener *listener, const char *path, cb_error *error) {
    if (!socket_address(path, &listener->address, error) ||
        !clear_path(&listener->address, error)) {
        return false;
    }
    const int fd = listener->fd = socket_new();
    if (fd < 0) {
        return refuse(path, strerror(errno), error);
    }
    const mode_t users_mask = umask(0177);
    const int bound = bind(fd, (struct sockaddr *)&listener->address, sizeof listener->address);
    umask(users_mask);
    if (bound != 0 || listen(fd, SOMAXCONN) != 0 || lstat(path, &listener->file) != 0) {
        refuse(path, strerror(errno), error);
        close(fd);
        return false;
    }
    return true;
}

void listener_close(struct listener *listener) {
    struct stat file;
    if (lstat(listener->address.sun_path, &file) == 0 && file.st_dev == listener->file.st_dev &&
        file.st_ino == listener->file.st_ino) {
        unlink(listener->address.sun_path);
    }
    close(listener->fd);
}
