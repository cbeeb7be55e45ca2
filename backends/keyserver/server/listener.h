/* The server's socket in the file system, which only its owner can use. */
#ifndef BACKENDS_KEYSERVER_SERVER_LISTENER_H
#define BACKENDS_KEYSERVER_SERVER_LISTENER_H

#include <sys/stat.h>

#include "backends/keyserver/protocol.h"

struct listener {
    int fd;
    struct sockaddr_un address;
    struct stat file;
};

/* Replaces a socket that a dead server left, and nothing else. */
bool listener_open(struct listener *listener, const char *path, cb_error *error);

/* Removes the socket, unless another has taken its place. */
void listener_close(struct listener *listener);

#endif
