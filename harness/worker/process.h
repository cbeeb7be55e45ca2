/* A child process with pipes to its standard input and output. */
#ifndef HARNESS_WORKER_PROCESS_H
#define HARNESS_WORKER_PROCESS_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>
#include <sys/types.h>

/* A zeroed one is not running. Both descriptors are non-blocking. */
struct process {
    pid_t pid;
    int input, output;
};

/* The caller must ignore SIGPIPE. */
bool process_start(struct process *process, char *const *argv, cb_error *error);

/* Closes its input, gives it `grace_seconds` to end, and kills it if it has not. `ending`, which
 * may be NULL, receives words such as "exited with status 3". */
void process_stop(struct process *process, double grace_seconds, cb_error *ending);

#endif
