/* What spusim prints about an SPU when a run is over. */
#ifndef CELL_SIM_CLI_SUMMARY_H
#define CELL_SIM_CLI_SUMMARY_H

#include "cell/sim/spusim.h"

void print_counters(const spusim *machine, unsigned spu);
void print_profile(const spusim *machine, unsigned spu);
void print_registers(const spusim *machine, unsigned spu);
void print_quadword(const uint8_t value[16]);

#endif
