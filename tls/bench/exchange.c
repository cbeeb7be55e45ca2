#include "tls/bench/exchange.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "harness/util/prng.h"
#include "harness/util/terminal.h"

/* A prime, so that the loss of whole records or buffers shows. */
#define PERIOD 65521

const uint8_t *pattern_at(uint64_t position) {
    static uint8_t pattern[PERIOD + PIECE_BYTES];
    static bool filled;
    if (!filled) {
        prng_fill(&(struct prng){1}, pattern, PERIOD);
        for (size_t i = PERIOD; i < sizeof pattern; i++) {
            pattern[i] = pattern[i - PERIOD];
        }
        filled = true;
    }
    return pattern + position % PERIOD;
}

struct sockaddr_in loopback_address(uint16_t port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int must(int result, const char *what) {
    if (result < 0) {
        exit(complain("%s: %s", what, strerror(errno)));
    }
    return result;
}
