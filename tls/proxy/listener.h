/* A worker's listening socket. It closes at once the clients for which there is no room. */
#ifndef TLS_PROXY_LISTENER_H
#define TLS_PROXY_LISTENER_H

#include <stdbool.h>
#include <uv.h>

#include "tls/proxy/connection.h"

struct listener {
    struct connection_set *set; /* gets the clients */
    uv_tcp_t socket;
    uv_poll_t watch; /* uv_listen would spin when it has no descriptors left */
    uv_timer_t pause;
    int fd, spare;
    bool is_open;
    uint64_t quiet_until_ms;
};

/* Takes over `fd`. Returns 0 or libuv's error. */
int listener_open(struct listener *listener, struct connection_set *set, int fd);

/* Does nothing unless it is open. */
void listener_close(struct listener *listener);

#endif
