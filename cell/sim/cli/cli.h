/* The parts of the spusim program: its options, its reports on a run, and --cases. */
#ifndef CELL_SIM_CLI_CLI_H
#define CELL_SIM_CLI_CLI_H

#include "cell/sim/spusim.h"
#include "harness/util/memory.h"

/* Memory at an effective address: a file to read into it, or to write it to. */
struct region {
    uint64_t address;
    const char *path;
    bool is_output;
    size_t len;
    char *data;
};

struct options {
    const char *program, *cases;
    const char *profile, *registers; /* switches: NULL unless given */
    enum spusim_engine engine;
    uint64_t spus, max_cycles, first_listed, end_listed;
    uint32_t *mail;
    size_t mail_count;
    struct region *regions;
    size_t region_count;
    struct arena arena;
};

/* Returns as parse_arguments does. Either way, the options must be freed. */
bool options_parse(struct options *options, int argc, char **argv, int *status);
void options_free(struct options *options);

/* These print to standard output, when a run is over. */
void print_counters(const spusim *machine, unsigned spu);
void print_profile(const spusim *machine, unsigned spu);
void print_registers(const spusim *machine, unsigned spu);
void print_quadword(const uint8_t value[16]);

/* Runs a file of single instructions against their expected results; returns the exit status. */
int run_cases(spusim *machine, const char *path);

#endif
