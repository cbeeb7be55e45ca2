/* Cycles by function, summed over SPUs and across changes of program. */
#ifndef CELL_HOST_PROFILE_H
#define CELL_HOST_PROFILE_H

#include "cell/sim/spusim.h"

enum { CELL_PROFILE_ROWS = 512 }; /* more than all the programs have functions */

struct cell_profile_row {
    char name[64]; /* program:function */
    struct spusim_counters counters;
};

struct cell_profile {
    size_t count;
    struct cell_profile_row rows[CELL_PROFILE_ROWS];
};

/* `sign` is +1 or -1. Waiting at the mailbox is left out, since it is no function's cost. */
void cell_add_counters(struct spusim_counters *total, const struct spusim_counters *part, int sign);
void cell_profile_add(struct cell_profile *profile, const spusim *machine, unsigned spu,
                      const char *program, int sign);

/* A table, costliest first. */
void cell_profile_write(struct cell_profile *profile, FILE *file);

#endif
