/* What the load generator says to its upstream, through the proxy under test. The client sends a
 * request and `upload` bytes, and the upstream answers with `download` bytes. Both are cut from one
 * pattern, so that each end can tell if a byte was lost or changed. */
#ifndef TLS_BENCH_EXCHANGE_H
#define TLS_BENCH_EXCHANGE_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PIECE_BYTES ((size_t)256 << 10)

struct request {
    uint64_t position; /* in the pattern; the download goes on where the upload ends */
    uint64_t upload, download;
    uint64_t is_last; /* the upstream closes after its answer */
};

/* PIECE_BYTES of the endless pattern. */
const uint8_t *pattern_at(uint64_t position);

/* The only kind of address that the load generator can name. */
struct sockaddr_in loopback_address(uint16_t port);

/* Exits, naming `what` and errno, if `result` is negative. Returns it otherwise. */
int must(int result, const char *what);

/* Prints its port, and serves until it is killed. */
_Noreturn void upstream_serve(void);

#endif
