/* One socket of a connection, whose two directions end separately. */
#ifndef TLS_PROXY_ENDPOINT_H
#define TLS_PROXY_ENDPOINT_H

#include <stdbool.h>
#include <uv.h>

struct endpoint {
    uv_tcp_t socket; /* first, so that a handle's address is its endpoint's */
    void (*on_sent)(struct endpoint *endpoint); /* after each queued write, failed or not */
    unsigned queued_writes;
    int write_error; /* libuv's; from then on, what is sent is dropped */
    bool reading, read_ended, write_ended, shut_down;
};

/* Sends what the kernel takes at once, and queues a copy of the rest. */
void endpoint_send(struct endpoint *endpoint, const uint8_t *data, size_t len);

/* Sends a FIN if writing has ended and the queue is empty. True once nothing more will be sent. */
bool endpoint_finish_sending(struct endpoint *endpoint);

void endpoint_set_reading(struct endpoint *endpoint, bool wanted, uv_alloc_cb allocate,
                          uv_read_cb on_read);

#endif
