/* The frequency at which this core really runs, which is not that of the time-stamp counter, and
 * how much of the core this thread has. */
#ifndef HARNESS_WORKER_SERVER_CORE_CLOCK_H
#define HARNESS_WORKER_SERVER_CORE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Words for a result file. */
const char *core_clock_source(void);

/* No-ops issued in a cycle, here and now. */
double core_issue_width(void);

/* Brackets a stretch of work on the worker's main thread. */
struct core_clock_span {
    bool one_core;
    double calibrated_hz;
    /* No-ops issued in a cycle. It falls by about half while another hardware thread, perhaps
     * another tenant's, is busy on the same core. At the end it is 0 if the core cannot have been
     * whole: the width changed, or is too low for this CPU, or another process had the CPU. */
    double issue_width;
    uint64_t wall_ns, counted_cycles, counted_ns, preemptions, lost_ns;
};

/* `one_core` says that all the process's threads take turns on one CPU. */
void core_clock_begin(struct core_clock_span *span, bool one_core);

/* The clock during the stretch, in hertz. */
double core_clock_end(struct core_clock_span *span);

/* What the hardware counter saw of a stretch. */
struct counted {
    double cycles, running_ns;
    bool with_kernel;
};

/* The counter's rate if it missed nothing, and otherwise the calibrated one. */
double core_clock_choose(double calibrated_hz, double wall_ns, const struct counted *counted);

#endif
