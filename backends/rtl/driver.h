/* Feeds a batch to the core's ports and collects its answers. Nothing here computes on the data. */
#ifndef BACKENDS_RTL_DRIVER_H
#define BACKENDS_RTL_DRIVER_H

#include "script.h"

typedef struct device {
    const rtl_model *model;
    rtl_core *core;
    uint64_t cycles_to_record;
} device;

/* Starts from reset with no key loaded, so a batch's cycles do not depend on those before it. */
cb_status device_run(device *target, const rtl_algorithm *algorithm, cb_work *work,
                     cb_error *error);

/* Overwrites every round key, hash key and block that the core holds. */
void device_scrub(const device *target);

#endif
