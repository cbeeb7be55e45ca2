/* Hardware counters on another process's user-space work, where the kernel offers them. */
#ifndef TLS_LOAD_COUNTERS_H
#define TLS_LOAD_COUNTERS_H

#include <sys/types.h>

enum { COUNTER_KINDS = 4 };

struct counters {
    int files[COUNTER_KINDS]; /* negative for one that is not offered */
};

/* A `process` of 0 counts nothing. */
struct counters counters_start(pid_t process);

/* Prints a JSON object of those that ran, and closes them. */
void counters_print(const struct counters *counters);

#endif
