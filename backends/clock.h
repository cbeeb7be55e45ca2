/* For the peers that time their library's alternatives to choose between them. */
#ifndef BACKENDS_CLOCK_H
#define BACKENDS_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    (void)clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#endif
