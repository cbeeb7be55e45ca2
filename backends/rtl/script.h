/* The commands that make up one job. */
#ifndef BACKENDS_RTL_SCRIPT_H
#define BACKENDS_RTL_SCRIPT_H

#include <cipherbed/backend.h>
#include <stdbool.h>

enum { MAX_STEPS = 10 };

/* One command for each block of `in`. Answers, if it has any, go to `out`. */
typedef struct step {
    uint8_t op;
    const uint8_t *in;
    uint8_t *out;
    uint64_t len;
} step;

typedef struct script {
    step steps[MAX_STEPS];
    unsigned count, next;
} script;

void script_write(script *plan, uint32_t algorithm, cb_task *task);

static inline bool script_finished(const script *plan) {
    return plan->next == plan->count;
}

/* Takes the next command: a step of at most one block. */
step script_take(script *plan);

#endif
