/* The plain server behind the proxy. It drops a connection whose upload is not the pattern. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "harness/util/memory.h"
#include "tls/bench/exchange.h"

struct peer {
    int fd;
    struct request request; /* counts down as the exchange goes on */
    size_t request_len;
};

/* Each step returns what the system call did, and 0 if the connection is to end. */

static ssize_t receive_request(struct peer *peer) {
    const ssize_t got = read(peer->fd, (uint8_t *)&peer->request + peer->request_len,
                             sizeof peer->request - peer->request_len);
    peer->request_len += got > 0 ? (size_t)got : 0;
    return got;
}

static ssize_t transfer(struct peer *peer) {
    static uint8_t received[PIECE_BYTES];
    struct request *request = &peer->request;
    const bool uploading = request->upload > 0;
    uint64_t *left = uploading ? &request->upload : &request->download;
    const size_t len = *left < PIECE_BYTES ? *left : PIECE_BYTES;
    const uint8_t *pattern = pattern_at(request->position);
    const ssize_t moved = uploading ? read(peer->fd, received, len) : write(peer->fd, pattern, len);
    if (moved > 0) {
        if (uploading && memcmp(received, pattern, (size_t)moved) != 0) {
            return 0;
        }
        request->position += (uint64_t)moved;
        *left -= (uint64_t)moved;
    }
    return moved;
}

static ssize_t step(struct peer *peer) {
    if (peer->request_len < sizeof peer->request) {
        return receive_request(peer);
    }
    if (peer->request.upload || peer->request.download) {
        return transfer(peer);
    }
    peer->request_len = 0;
    return !peer->request.is_last;
}

static void serve(struct peer *peer) {
    ssize_t result;
    do {
        result = step(peer);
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
