#ifndef HARNESS_BENCH_BENCH_TABLE_H
#define HARNESS_BENCH_BENCH_TABLE_H

#include <jansson.h>
#include <stdio.h>

/* Prints a result file's measurements, a table for each clock, and what got no figure. */
void print_measurements(const json_t *results, FILE *out);

#endif
