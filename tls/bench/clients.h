/* Many TLS 1.3 clients on one thread, each of which connects again as soon as it has finished. */
#ifndef TLS_BENCH_CLIENTS_H
#define TLS_BENCH_CLIENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct load {
    uint16_t port;
    uint64_t clients;     /* at once */
    uint64_t connections; /* in all; none is started after `seconds` */
    double seconds;
    uint64_t upload, download; /* bytes on each connection */
    uint64_t abort_every;      /* 0 for never */
    /* Every connection stays open after its exchange. When all have, this is called, and then each
     * makes a second exchange. May be NULL. */
    void (*while_all_open)(void);
};

struct outcome {
    uint64_t completed, aborted, failed;
    uint64_t bytes;         /* downloaded and found right */
    uint64_t tickets;       /* which a server that is not to resume should not be making */
    uint64_t *latencies_ns; /* of each completed connection, from connect to close; to be freed */
    const char *first_failure;
};

struct outcome clients_run(const struct load *load);

#endif
