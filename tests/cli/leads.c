/* Reads laps as lines of "PROCESS WIDTH OLD_SECONDS NEW_SECONDS", where 0 seconds means no slice.
 * An empty line ends a run, and prints the new side's lead as RATIO LOW HIGH ROUNDS SHARED.
 *
 * With POINTS as an argument, it is the gate's lead at a threshold of 3%, followed by how settled
 * that is. The gate then stops at the first round that settles it, as in a real run. */
#include "harness/bench/leads.h"

#include <stdlib.h>

static void add(struct samples *samples, struct sample sample) {
    if (sample.seconds > 0) {
        samples->items = grow(samples->items, samples->count, sizeof sample);
        samples->items[samples->count++] = sample;
    }
}

int main(int argc, char **argv) {
    static const struct whole_core core = {.width = 6};
    const struct gate gate = {0.03, argc > 1 ? strtoul(argv[1], NULL, 10) : 0};
    struct samples old = {0}, new = {0};
    struct sample sample = {0};
    struct gate_point point = {0};
    for (char line[128], *rest; fgets(line, sizeof line, stdin); sample.lap++) {
        const uint64_t process = strtoul(line, &rest, 10);
        if (gate.points && (rest == line || process != sample.process)) {
            gate_update(gate, &point, &new, &old, &core);
        }
        if (rest == line) {
            const struct lead lead = gate.points ? point.lead : lead_of(&new, &old, &core);
            printf("%.9g %.9g %.9g %zu %d %d\n", lead.ratio, lead.low, lead.high, lead.rounds,
                   lead.shared, point.settled);
            samples_free(&old);
            samples_free(&new);
            old = new = (struct samples){0};
            point = (struct gate_point){0};
            continue;
        }
        sample.process = process;
        sample.issue_width = strtod(rest, &rest);
        for (int side = 0; side < 2; side++) {
            sample.seconds = strtod(rest, &rest);
            add(side ? &new : &old, sample);
        }
    }
    return 0;
}
