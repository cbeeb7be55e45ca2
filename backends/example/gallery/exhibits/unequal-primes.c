/* The CRT's buffers allow each prime half the modulus's length. This models the damage. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        const struct exhibit_key *key = task->key;
        honest(op, task);
        if (is(op, CB_RSA_PRIVATE) && key->p.len > (task->len + 1) / 2) {
            memset(task->out, 0, key->p.len - (task->len + 1) / 2); /* what did not fit */
        }
    }
}
