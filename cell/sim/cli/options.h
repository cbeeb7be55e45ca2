#ifndef CELL_SIM_CLI_OPTIONS_H
#define CELL_SIM_CLI_OPTIONS_H

#include "cell/sim/spusim.h"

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
    unsigned spus;
    enum spusim_engine engine;
    uint64_t max_cycles, first_listed, end_listed;
    bool help, profile, registers;
    uint32_t *mail;
    size_t mail_count;
    struct region *regions;
    size_t region_count;
};

extern const char usage[];

/* False after printing an error. Either way, the options must be freed. */
bool options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);

#endif
