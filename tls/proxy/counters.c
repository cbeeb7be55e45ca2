#include "tls/proxy/counters.h"

static const char *const names[COUNTER_KINDS] = {
    [COUNT_ACCEPTED] = "accepted",
    [COUNT_REFUSED] = "refused",
    [COUNT_HANDSHAKES] = "handshakes",
    [COUNT_RESUMED] = "resumed",
    [COUNT_HANDSHAKE_FAILURES] = "handshake_failures",
    [COUNT_CLOSED_IN_BATCH] = "closed_in_batch",
    [COUNT_CLIENT_FAILURES] = "client_failures",
    [COUNT_UPSTREAM_FAILURES] = "upstream_failures",
    [COUNT_TIMEOUTS] = "timeouts",
    [COUNT_CUT_OFF] = "cut_off",
    [COUNT_BYTES_TO_UPSTREAM] = "bytes_to_upstream",
    [COUNT_BYTES_TO_CLIENTS] = "bytes_to_clients",
};

void counters_sum_into(const struct counters *counters, json_t *object) {
    for (size_t i = 0; i < COUNTER_KINDS; i++) {
        const json_int_t before = json_integer_value(json_object_get(object, names[i]));
        const uint64_t value = atomic_load_explicit(&counters->values[i], memory_order_relaxed);
        json_object_set_new(object, names[i], json_integer(before + (json_int_t)value));
    }
}
