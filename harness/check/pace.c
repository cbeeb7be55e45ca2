#include "harness/check/pace.h"

#include <math.h>

#define GROWTH 4

struct pace *pace_of(struct pace **list, cb_op op) {
    static struct arena arena;
    while (*list && (*list)->algorithm != CB_OP_ALGORITHM(op)) {
        list = &(*list)->next;
    }
    *list = *list ? *list : arena_alloc(&arena, 1, sizeof **list);
    (*list)->algorithm = CB_OP_ALGORITHM(op);
    return *list;
}

void pace_learn(struct pace *pace, double work, double seconds) {
    pace->spent_seconds += seconds;
    if (work > 0) {
        pace->quickest_seconds = pace->batches++ ? fmin(pace->quickest_seconds, seconds) : seconds;
        /* A small batch is mostly overhead, and says nothing against a better rate. */
        if (work >= pace->last_work / GROWTH || seconds / work < pace->seconds_per_work) {
            pace->seconds_per_work = seconds / work;
            pace->last_work = work;
        }
    }
}

double pace_predict(const struct pace *pace, double work) {
    return pace->seconds_per_work * work;
}

double pace_allowance(const struct pace *pace, double seconds) {
    if (pace->batches == 0) {
        return 0;
    }
    /* On a device one job may take as long as a thousand, so a batch may always try doubling. */
    const double affordable = fmax(seconds, 2 * pace->quickest_seconds) / pace->seconds_per_work;
    return fmin(GROWTH * pace->last_work, affordable);
}
