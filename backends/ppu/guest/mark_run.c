/* Counts the worker's cb_run, and nothing else that it does. */
#include <cipherbed/cipherbed.h>

#include "backends/ppu/guest/mark.h"

DECLARE_WRAPPER(cb_run);

cb_status WRAPPER(cb_run)(cb_backend *backend, cb_batch *batch, cb_error *error) {
    cb_report report = {.size = sizeof report}, *callers = batch->report;
    batch->report = callers ? callers : &report;
    mark(DEEPER, 0);
    const cb_status status = REAL(cb_run)(backend, batch, error);
    mark(SHALLOWER, batch->report->cycles);
    batch->report = callers;
    return status;
}
