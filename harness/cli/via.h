/* The command that starts a worker: --via and --worker. */
#ifndef HARNESS_CLI_VIA_H
#define HARNESS_CLI_VIA_H

#include "harness/util/arguments.h"

struct via {
    struct words command; /* ends with the worker's path */
    const char *program;  /* the first word of --via without its folder, or NULL */
    bool is_emulator;
};

/* `text` is cut into words as a shell would, with quotes and backslashes but no expansion. It and
 * `worker_path` may be NULL. Complains on failure. */
bool via_parse(struct arena *arena, const char *text, const char *worker_path, struct via *via);

#endif
