/* Feeds a batch to the core's ports and collects its answers. Nothing here computes on the data. */
#ifndef BACKENDS_RTL_DRIVER_H
#define BACKENDS_RTL_DRIVER_H

#include <cipherbed/backend.h>

#include "rtl/sim/simulator.h"

/* A key as it was given: the core expands it. */
typedef struct raw_key {
    uint8_t bytes[2 * RTL_BLOCK];
} raw_key;

typedef struct device {
    const rtl_model *model;
    rtl_core *core;
    uint64_t cycles_to_record;
} device;

/* Starts from reset with no key loaded, so a batch's cycles do not depend on those before it. */
cb_status device_run(device *target, cb_work *work, cb_error *error);

/* Overwrites every round key, hash key and block that the core holds. */
void device_scrub(const device *target);

#endif
