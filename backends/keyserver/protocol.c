#include "backends/keyserver/protocol.h"

#include <cipherbed/backend.h>
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAGIC "CBK1"
#define HEADER_BYTES offsetof(struct message, parts)

static size_t bytes_before_part(const struct message *message, size_t index) {
    size_t bytes = 0;
    while (index-- > 0) {
        bytes += message->part_lens[index];
    }
    return bytes;
}

static size_t message_bytes(const struct message *message) {
    return HEADER_BYTES + bytes_before_part(message, MESSAGE_PARTS);
}

void message_set_parts(struct message *message, const cb_bytes parts[], size_t count) {
    for (size_t i = 0; i < count; i++) {
        message->part_lens[i] = (uint16_t)parts[i].len;
        memcpy(message->parts + bytes_before_part(message, i), parts[i].data, parts[i].len);
    }
}

cb_bytes message_part(const struct message *message, size_t index) {
    return (cb_bytes){message->parts + bytes_before_part(message, index),
                      message->part_lens[index]};
}

void message_wipe(struct message *message) {
    cb_wipe(message, sizeof *message);
}

static enum transfer failure(void) {
    return errno == EAGAIN || errno == EINTR ? TRANSFER_LATER : TRANSFER_CLOSED;
}

enum transfer message_send(int fd, struct message *message) {
    memcpy(message->magic, MAGIC, sizeof message->magic);
    return send(fd, message, message_bytes(message), MSG_NOSIGNAL) < 0 ? failure() : TRANSFER_DONE;
}

enum transfer message_receive(int fd, struct message *message) {
    const ssize_t len = recv(fd, message, sizeof *message, MSG_TRUNC);
    if (len <= 0) {
        return len < 0 ? failure() : TRANSFER_CLOSED;
    }
    bool is_valid = (size_t)len >= HEADER_BYTES &&
                    memcmp(message->magic, MAGIC, sizeof message->magic) == 0 &&
                    (size_t)len == message_bytes(message);
    for (size_t i = 0; is_valid && i < MESSAGE_PARTS; i++) {
        is_valid = message->part_lens[i] <= CB_MAX_NUMBER_BYTES;
    }
    return is_valid ? TRANSFER_DONE : TRANSFER_GARBAGE;
}

bool socket_address(const char *path, struct sockaddr_un *address, cb_error *error) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const size_t len = strlen(path);
    if (len == 0 || len >= sizeof address->sun_path) {
        cb_fail(error, CB_BAD_ARGUMENT, "a socket's path must have 1 to %zu bytes, not %zu",
                sizeof address->sun_path - 1, len);
        return false;
    }
    memcpy(address->sun_path, path, len + 1);
    return true;
}

int socket_new(void) {
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int socket_connect(const struct sockaddr_un *address) {
    const int fd = socket_new();
    if (fd < 0 || connect(fd, (const struct sockaddr *)address, sizeof *address) == 0) {
        return fd;
    }
    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool server_greet(const struct sockaddr_un *address, int patience_ms, uint32_t *flags) {
    struct pollfd watch = {.fd = socket_connect(address), .events = POLLIN};
    if (watch.fd < 0) {
        return false;
    }
    struct message hello = {.type = MESSAGE_HELLO};
    enum transfer outcome = message_send(watch.fd, &hello);
    if (outcome == TRANSFER_DONE) {
        while (poll(&watch, 1, patience_ms) < 0 && errno == EINTR) {
        }
        outcome = message_receive(watch.fd, &hello);
    }
    close(watch.fd);
    *flags = hello.flags;
    errno = outcome == TRANSFER_LATER    ? ETIMEDOUT
            : outcome == TRANSFER_CLOSED ? ECONNRESET
                                         : EPROTO;
    return outcome == TRANSFER_DONE && hello.type == MESSAGE_HELLO;
}

bool peer_is_trusted(int fd) {
    struct ucred peer;
    socklen_t len = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}
