#ifndef CELL_SIM_CLI_CASES_H
#define CELL_SIM_CLI_CASES_H

#include "cell/sim/spusim.h"

/* Runs a file of single instructions against their expected results; gives the exit status. */
int run_cases(spusim *machine, const char *path);

#endif
