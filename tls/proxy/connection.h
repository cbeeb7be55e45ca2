/* A client's connection: its handshake, then the relay between it and the upstream. */
#ifndef TLS_PROXY_CONNECTION_H
#define TLS_PROXY_CONNECTION_H

#include <sys/queue.h>
#include <uv.h>

#include "tls/proxy/batch.h"
#include "tls/proxy/counters.h"
#include "tls/proxy/credentials.h"
#include "tls/proxy/offload.h"
#include "tls/proxy/wire.h"

/* The most that is read at once, and so about the most that waits for a slow reader. */
#define CHUNK_BYTES ((size_t)64 << 10)

/* What the workers share. */
struct proxy {
    const struct settings *settings;
    const struct offload *offload;
    struct credentials *credentials;
    const BIO_METHOD *wire_method;
    _Atomic uint64_t open_connections;
    uv_async_t *worker_ended; /* wakes the main thread */
};

/* One worker's connections, and what they share. Other threads may read only `counters`. */
struct connection_set {
    struct proxy *proxy;
    uv_loop_t *loop;
    void (*on_empty)(struct connection_set *set); /* when the last connection has ended */
    LIST_HEAD(, connection) all;
    struct counters counters;
    struct batch batch;
    size_t next_certificate;
    uint64_t quiet_until_ms; /* about the upstream's failures */
    struct outbox outbox;
    uint8_t received[CHUNK_BYTES], plaintext[CHUNK_BYTES];
};

/* Takes over a client's socket, which is already counted among the open connections. */
void connection_start(struct connection_set *set, int client);

void connection_cut_off_all(struct connection_set *set);

/* Limits one kind of complaint to a line a second, unless the proxy is verbose. */
bool may_complain(const struct connection_set *set, uint64_t *quiet_until_ms);

#endif
