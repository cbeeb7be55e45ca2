/* What both of spusim's modes use. */
#ifndef CELL_SIM_CLI_COMMON_H
#define CELL_SIM_CLI_COMMON_H

#include <stddef.h>
#include <stdint.h>

enum { EXIT_BAD_INPUT = 2 };

/* Prints an error, and gives EXIT_BAD_INPUT. */
__attribute__((format(printf, 1, 2))) int refuse(const char *format, ...);

/* The contents and then a zero byte, to be freed; NULL after printing an error. */
char *read_file(const char *path, size_t *len);

void print_quadword(const uint8_t value[16]);

#endif
