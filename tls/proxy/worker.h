/* One thread, one core, one event loop. A connection stays with the worker that accepted it. */
#ifndef TLS_PROXY_WORKER_H
#define TLS_PROXY_WORKER_H

#include <sys/queue.h>
#include <uv.h>

#include "tls/proxy/batch.h"
#include "tls/proxy/counters.h"
#include "tls/proxy/credentials.h"
#include "tls/proxy/listener.h"
#include "tls/proxy/offload.h"
#include "tls/proxy/topology.h"
#include "tls/proxy/wire.h"

/* The most that is read at once, and so about the most that waits for a slow reader. */
#define CHUNK_BYTES ((size_t)64 << 10)

enum order { ORDER_SERVE, ORDER_DRAIN, ORDER_STOP };

/* What the workers share. */
struct proxy {
    const struct settings *settings;
    const struct offload *offload;
    struct credentials *credentials;
    const BIO_METHOD *wire_method;
    _Atomic uint64_t open_connections;
    uv_async_t *worker_ended; /* wakes the main thread */
};

struct worker {
    struct proxy *proxy;
    struct core core;
    uv_thread_t thread;
    uv_sem_t started;
    bool can_serve;
    _Atomic enum order order;
    atomic_bool has_ended;
    struct counters counters;

    /* The rest is for the worker's own thread. */
    uv_loop_t loop;
    struct listener listener;
    uv_async_t wake;
    uv_timer_t rest; /* runs from the end of the last connection */
    struct batch batch;
    LIST_HEAD(, connection) connections;
    size_t next_certificate;
    uint64_t quiet_until_ms; /* about the upstream's failures */
    struct outbox outbox;
    uint8_t received[CHUNK_BYTES], plaintext[CHUNK_BYTES];
};

/* Takes over the socket, and returns once the worker serves. Complains and returns NULL if it
 * cannot. */
struct worker *worker_start(struct proxy *proxy, struct core core, int listening_socket);

/* From any thread. A drained worker ends with its last connection; a stopped one cuts them off. */
void worker_order(struct worker *worker, enum order order);

/* Waits for a worker that has been ordered to end. Its counters stay readable until it is freed. */
void worker_join(struct worker *worker);
void worker_free(struct worker *worker);

void worker_connection_ended(struct worker *worker);

/* Holds one kind of complaint to a line a second, unless the proxy is verbose. */
bool worker_may_complain(struct worker *worker, uint64_t *quiet_until_ms);

#endif
