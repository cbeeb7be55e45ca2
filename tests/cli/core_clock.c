/* Prints the clock that is chosen from CALIBRATED_HZ WALL_NS CYCLES RUNNING_NS WITH_KERNEL. */
#include "harness/worker/server/core_clock.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    double given[5] = {0};
    for (int i = 0; i < 5 && i + 1 < argc; i++) {
        given[i] = strtod(argv[i + 1], NULL);
    }
    const struct counted counted = {given[2], given[3], given[4] > 0};
    printf("%g", core_clock_choose(given[0], given[1], &counted));
    return 0;
}
