#ifndef HARNESS_UTIL_TIME_H
#define HARNESS_UTIL_TIME_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline double seconds_since(uint64_t start_ns) {
    return (double)(now_ns() - start_ns) / (double)NS_PER_SECOND;
}

#endif
