/* One thread, one core, one event loop. A connection stays with the worker that accepted it. */
#ifndef TLS_PROXY_WORKER_H
#define TLS_PROXY_WORKER_H

#include "tls/proxy/connection.h"
#include "tls/proxy/listener.h"

enum order { ORDER_SERVE, ORDER_DRAIN, ORDER_STOP };

struct core {
    int cpu;
    unsigned node; /* 0 on a machine without NUMA */
};

struct worker {
    struct core core;
    uv_thread_t thread;
    uv_sem_t started;
    bool can_serve;
    _Atomic enum order order;
    atomic_bool has_ended;
    struct connection_set connections;

    /* The rest is for the worker's own thread. */
    uv_loop_t loop;
    struct listener listener;
    uv_async_t wake;
    uv_timer_t idle_timer; /* runs from the end of the last connection */
};

/* Takes over the socket, and returns once the worker serves. Complains and returns NULL if it
 * cannot. */
struct worker *worker_start(struct proxy *proxy, struct core core, int listening_socket);

/* From any thread. A drained worker ends with its last connection; a stopped one cuts them off. */
void worker_order(struct worker *worker, enum order order);

/* Waits for a worker that has been ordered to end. Its counters stay readable until it is freed. */
void worker_join(struct worker *worker);
void worker_free(struct worker *worker);

/* topology.c: the cores that this process may use, at least one. The caller frees them. */
struct core *topology_cores(size_t *count);

/* Keeps the calling thread on one core. Returns 0 or an errno. */
int topology_pin(struct core core);

#endif
