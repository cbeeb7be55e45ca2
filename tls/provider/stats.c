#include "tls/provider/stats.h"

#include <jansson.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tls/provider/host.h"
#include "tls/provider/provider.h"

enum { SHARDS = 64, LARGEST_LISTED_BATCH = 4096, NAME_SIZE = 64, SPEC_SIZE = 512 };

static const char *const names[COUNTER_COUNT] = {
    [COUNT_RSA_SIGN] = "rsa_sign",
    [COUNT_RSA_DECRYPT] = "rsa_decrypt",
    [COUNT_RSA_PAUSES] = "rsa_pauses",
    [COUNT_RSA_ABANDONED] = "rsa_abandoned",
    [COUNT_AES_GCM] = "aes_gcm",
    [COUNT_AES_CBC] = "aes_cbc",
    [COUNT_AES_CTR] = "aes_ctr",
    [COUNT_GHASH] = "ghash",
    [COUNT_SHA] = "sha",
    [COUNT_HMAC] = "hmac",
    [COUNT_OPENSSL_RSA_PUBLIC] = "openssl_rsa_public",
    [COUNT_OPENSSL_RSA_PRIVATE] = "openssl_rsa_private",
    [COUNT_OPENSSL_SHA] = "openssl_sha",
    [COUNT_OPENSSL_HMAC] = "openssl_hmac",
    [COUNT_INSTANCES] = "instances",
    [COUNT_FAILURES] = "failures",
};

enum { UNUSED, BEING_NAMED, NAMED };
struct named_counter {
    atomic_int state;
    char name[NAME_SIZE];
    atomic_ullong value;
};

static struct {
    struct {
        _Alignas(64) atomic_ullong values[COUNTER_COUNT];
    } shards[SHARDS]; /* one for each core, so that cores share no cache line */
    atomic_ullong batches_of_size[LARGEST_LISTED_BATCH + 1];
    struct named_counter from_backend[CB_MAX_COUNTERS];
} *shared;

static char backend_spec[SPEC_SIZE], rsa_backend_spec[SPEC_SIZE];

void stats_count(enum counter counter) {
    atomic_fetch_add_explicit(&shared->shards[(unsigned)sched_getcpu() % SHARDS].values[counter], 1,
                              memory_order_relaxed);
}

/* Two threads may each claim a slot for one name; the readers add them up. */
static void add_backend_counter(const cb_counter *counter) {
    for (size_t i = 0; i < CB_MAX_COUNTERS; i++) {
        struct named_counter *slot = &shared->from_backend[i];
        int state = UNUSED;
        if (atomic_compare_exchange_strong(&slot->state, &state, BEING_NAMED)) {
            (void)snprintf(slot->name, NAME_SIZE, "%s", counter->name);
            slot->state = state = NAMED;
        }
        if (state == NAMED && strncmp(slot->name, counter->name, NAME_SIZE - 1) == 0) {
            slot->value += counter->value;
            return;
        }
    }
}

void stats_count_batch(uint64_t jobs, const cb_report *report) {
    shared->batches_of_size[jobs < LARGEST_LISTED_BATCH ? jobs : LARGEST_LISTED_BATCH]++;
    for (uint32_t i = 0; i < report->counter_count; i++) {
        if (!report->counters[i].out_of) {
            add_backend_counter(&report->counters[i]);
        }
    }
}

bool report_failure(const cb_error *error) {
    stats_count(COUNT_FAILURES);
    HOST_RAISE(ERR_R_OPERATION_FAIL, "cipherbed: %s", error->message);
    return false;
}

static void add(json_t *object, const char *name, unsigned long long value) {
    const json_int_t before = json_integer_value(json_object_get(object, name));
    json_object_set_new(object, name, json_integer(before + (json_int_t)value));
}

char *cb_provider_stats(void) {
    json_t *all = json_object(), *sizes = json_object(), *from_backend = json_object();
    add(all, "format", 1);
    json_object_set_new(all, "backend", json_string(backend_spec));
    json_object_set_new(all, "rsa_backend", json_string(rsa_backend_spec));
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++) {
        unsigned long long total = 0;
        for (size_t shard = 0; shared && shard < SHARDS; shard++) {
            total += shared->shards[shard].values[counter];
        }
        add(all, names[counter], total);
    }
    add(all, "rsa_batches", 0);
    for (int size = 1; shared && size <= LARGEST_LISTED_BATCH; size++) {
        const unsigned long long batches = shared->batches_of_size[size];
        if (batches) {
            char name[NAME_SIZE];
            (void)snprintf(name, sizeof name, "%d", size);
            add(sizes, name, batches);
            add(all, "rsa_batches", batches);
        }
    }
    for (size_t i = 0; shared && i < CB_MAX_COUNTERS; i++) {
        if (shared->from_backend[i].state == NAMED) {
            add(from_backend, shared->from_backend[i].name, shared->from_backend[i].value);
        }
    }
    json_object_set_new(all, "rsa_batch_sizes", sizes);
    json_object_set_new(all, "rsa_backend_counters", from_backend);
    char *text = json_dumps(all, JSON_INDENT(2));
    json_decref(all);
    return text;
}

static void start(void) {
    void *memory =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    shared = memory == MAP_FAILED ? NULL : memory;
}

bool stats_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pthread_once(&once, start) == 0 && shared;
}

void stats_name_backends(const char *backend, const char *rsa_backend) {
    (void)snprintf(backend_spec, SPEC_SIZE, "%s", backend);
    (void)snprintf(rsa_backend_spec, SPEC_SIZE, "%s", rsa_backend);
}
