/* The plain server behind a proxy. It drops a connection whose upload is not the pattern. */
#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "harness/util/memory.h"
#include "harness/util/prng.h"
#include "tls/load/load.h"

/* The period is a prime, so that the loss of whole records or buffers shows. */
enum { PERIOD = 65521 };
static uint8_t pattern[PERIOD + PIECE_BYTES];

void pattern_init(void) {
    prng_fill(&(struct prng){1}, pattern, PERIOD);
    for (size_t i = PERIOD; i < sizeof pattern; i++) {
        pattern[i] = pattern[i - PERIOD];
    }
}

const uint8_t *pattern_at(uint64_t position) {
    return pattern + position % PERIOD;
}

struct peer {
    int fd;
    char header[MAX_HEADER_BYTES + 1]; /* the request's, and once that is whole the response's */
    size_t header_len, header_sent;
    bool has_request, keep_alive;
    uint64_t position, upload, download; /* in the pattern; then the bytes still to move */
};

static uint64_t number_after(const char *header, const char *label) {
    const char *found = strstr(header, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static bool check_upload(struct peer *peer, const void *data, size_t len) {
    const bool is_right = len <= peer->upload && !memcmp(data, pattern_at(peer->position), len);
    peer->position += len;
    peer->upload -= len;
    return is_right;
}

/* These three return what their system call did, or 0 if the connection is to end. */

static ssize_t receive_header(struct peer *peer) {
    char *header = peer->header;
    const ssize_t got =
        read(peer->fd, header + peer->header_len, MAX_HEADER_BYTES - peer->header_len);
    peer->header_len += got > 0 ? (size_t)got : 0;
    header[peer->header_len] = '\0';
    const char *end = strstr(header, "\r\n\r\n");
    if (!end) {
        return got;
    }
    peer->has_request = true;
    peer->download = number_after(header, " /");
    peer->position = number_after(header, "?from=");
    peer->upload = number_after(header, "Content-Length: ");
    peer->keep_alive = strstr(header, "Connection: keep-alive");
    const char *body = end + 4;
    const bool is_right = check_upload(peer, body, peer->header_len - (size_t)(body - header));
    peer->header_len =
        (size_t)snprintf(header, sizeof peer->header,
                         "HTTP/1.1 200 OK\r\nContent-Length: %" PRIu64 "\r\n\r\n", peer->download);
    return is_right ? got : 0;
}

static ssize_t receive_upload(struct peer *peer) {
    static uint8_t received[PIECE_BYTES];
    const ssize_t got = read(peer->fd, received, piece_of(peer->upload));
    return got > 0 && !check_upload(peer, received, (size_t)got) ? 0 : got;
}

/* The header and the body go in one call, so that a short response makes one TLS record. */
static ssize_t respond(struct peer *peer) {
    const struct iovec parts[] = {
        {peer->header + peer->header_sent, peer->header_len - peer->header_sent},
        {pattern + peer->position % PERIOD, piece_of(peer->download)}};
    const ssize_t sent = writev(peer->fd, parts, COUNT_OF(parts));
    if (sent <= 0) {
        return sent;
    }
    const size_t body = (size_t)sent > parts[0].iov_len ? (size_t)sent - parts[0].iov_len : 0;
    peer->header_sent += (size_t)sent - body;
    peer->position += body;
    peer->download -= body;
    if (peer->download || peer->header_sent < peer->header_len) {
        return sent;
    }
    peer->has_request = false;
    peer->header_len = peer->header_sent = 0;
    return peer->keep_alive ? sent : 0;
}

static void serve(struct peer *peer) {
    ssize_t result;
    do {
        result = !peer->has_request ? receive_header(peer)
                 : peer->upload     ? receive_upload(peer)
                                    : respond(peer);
    } while (result > 0);
    if (result == 0 || errno != EAGAIN) {
        close(peer->fd);
        free(peer);
    }
}

static void accept_all(int listener, int events) {
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
        struct peer *peer = xcalloc(1, sizeof *peer);
        peer->fd = fd;
        struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.ptr = peer}};
        must(epoll_ctl(events, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
    }
    must(errno == EAGAIN || errno == ECONNABORTED ? 0 : -1, "accept");
}

_Noreturn void upstream_serve(void) {
    struct sockaddr_in address = loopback_address(0);
    socklen_t len = sizeof address;
    const int listener = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
    must(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
    must(bind(listener, (struct sockaddr *)&address, len), "bind");
    must(listen(listener, SOMAXCONN), "listen");
    must(getsockname(listener, (struct sockaddr *)&address, &len), "getsockname");
    const int events = must(epoll_create1(0), "epoll_create");
    must(epoll_ctl(events, EPOLL_CTL_ADD, listener, &(struct epoll_event){.events = EPOLLIN}),
         "epoll_ctl");
    printf("%d\n", ntohs(address.sin_port));
    (void)fflush(stdout);
    for (;;) {
        struct epoll_event ready[256];
        const int count = epoll_wait(events, ready, COUNT_OF(ready), -1);
        for (int i = 0; i < count; i++) {
            if (ready[i].data.ptr) {
                serve(ready[i].data.ptr);
            } else {
                accept_all(listener, events);
            }
        }
    }
}
