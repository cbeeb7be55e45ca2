/* What a worker has seen. Only the worker writes its counters; any thread may read them. */
#ifndef TLS_PROXY_COUNTERS_H
#define TLS_PROXY_COUNTERS_H

#include <jansson.h>
#include <stdatomic.h>
#include <stdint.h>

enum counter {
    COUNT_ACCEPTED,
    COUNT_REFUSED,
    COUNT_HANDSHAKES,
    COUNT_RESUMED,
    COUNT_HANDSHAKE_FAILURES,
    COUNT_CLOSED_IN_BATCH,
    COUNT_CLIENT_FAILURES,
    COUNT_UPSTREAM_FAILURES,
    COUNT_TIMEOUTS,
    COUNT_CUT_OFF,
    COUNT_BYTES_TO_UPSTREAM,
    COUNT_BYTES_TO_CLIENTS,
    COUNTER_KINDS
};

struct counters {
    _Atomic uint64_t values[COUNTER_KINDS];
};

static inline void counters_add(struct counters *counters, enum counter which, uint64_t amount) {
    atomic_fetch_add_explicit(&counters->values[which], amount, memory_order_relaxed);
}

/* Adds each counter to the member of `object` that has its name. */
void counters_sum_into(const struct counters *counters, json_t *object);

#endif
