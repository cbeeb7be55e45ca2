/* What the parts of the cell backend share. Each family of operations turns tasks into commands. */
#ifndef BACKENDS_CELL_ADAPTER_H
#define BACKENDS_CELL_ADAPTER_H

#include "cell/host/ppu.h"

#include <cipherbed/backend.h>

struct cell_device {
    struct cell_ppu ppu;
    bool mpm;
    bool split_crt;
};

struct cell_family {
    cb_status (*prepare)(struct cell_device *device, cb_op op, const cb_key_material *material,
                         void **key, cb_error *error);
    void (*free_key)(void *key);
    cb_status (*run)(struct cell_device *device, cb_work *work, cb_error *error);
};

extern const struct cell_family cell_aes_family, cell_sha_family, cell_power_family;

cb_status cell_no_memory(cb_error *error);
cb_status cell_run_queue(struct cell_device *device, const struct cell_queue *queue,
                         cb_error *error);

/* Tasks in groups, one group to a command. They are sorted, longest first, so that the lanes of a
 * command end together and the last commands are short. */
struct cell_groups {
    cb_op op;
    size_t count;
    size_t lanes;
    cb_task **tasks;
};

/* Fills in the queue's count and context, which is a struct cell_groups, and runs it. */
cb_status cell_run_groups(struct cell_device *device, const cb_work *work, size_t lanes,
                          struct cell_queue queue, cb_error *error);

/* The tasks of one command. Returns how many there are. */
unsigned cell_group(const struct cell_groups *groups, size_t index, cb_task ***tasks);

#endif
