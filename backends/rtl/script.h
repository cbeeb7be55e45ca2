/* The commands that make up one job. */
#ifndef BACKENDS_RTL_SCRIPT_H
#define BACKENDS_RTL_SCRIPT_H

#include <cipherbed/backend.h>
#include <stdbool.h>

#include "rtl/sim/simulator.h"

enum { MAX_STEPS = 10 };

/* A key as it was given: the core expands it. */
typedef struct raw_key {
    uint8_t bytes[2 * RTL_BLOCK];
} raw_key;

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

/* These add a task's commands to a script. `text_op` is the command for each block of its text. */
void script_cipher(script *plan, uint8_t text_op, cb_task *task);
void script_gcm(script *plan, uint8_t text_op, cb_task *task);
void script_ghash(script *plan, uint8_t text_op, cb_task *task);

/* The detail of a row. */
typedef struct rtl_algorithm {
    void (*write_script)(script *plan, uint8_t text_op, cb_task *task);
    uint8_t text_op;
    enum { NO_ROUND_KEYS, FORWARD_KEYS, INVERSE_KEYS } round_keys;
} rtl_algorithm;

static inline bool script_finished(const script *plan) {
    return plan->next == plan->count;
}

/* Takes the next command: a step of at most one block. */
step script_take(script *plan);

#endif
