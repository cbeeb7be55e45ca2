/* A user's core with its adapter, as the backend sees it. */
#ifndef RTL_SIM_ADAPTED_H
#define RTL_SIM_ADAPTED_H

#include <cipherbed/backend.h>

#include "rtl/sim/simulator.h"

typedef struct rtl_adapted {
    const cb_op *operations;
    size_t operation_count;

    /* NULL if it fails. A job may take `patience` cycles for each block, and as many besides. */
    rtl_core *(*create)(FILE *waveform, uint64_t cycles_to_record, uint64_t patience,
                        cb_error *error);
    void (*destroy)(rtl_core *core);

    /* Resets the core first. A task's key is its bytes, followed by zeros to make 32. */
    cb_status (*run)(rtl_core *core, cb_work *work, cb_error *error);
} rtl_adapted;

#endif
