#ifndef CELL_SIM_CLI_CASES_H
#define CELL_SIM_CLI_CASES_H

/* Runs a file of single instructions against their expected results; gives the exit status. */
int run_cases(const char *path);

#endif
