/* What instructions cost, from readings spread over a run, and the floors that follow. */
#include <stdlib.h>

#include "harness/bench/figures.h"
#include "harness/formats/results.h"

#define TIMING_ERROR 0.03

static json_t *member(json_t *object, const char *name) {
    if (!json_object_get(object, name)) {
        json_put(object, name, json_object());
    }
    return json_object_get(object, name);
}

/* The lower quartile so far: a shared core raises a reading, and a poor calibration lowers one. */
static void add_reading(json_t *entry, json_t *history, const char *name, uint64_t millicycles) {
    if (millicycles == 0) {
        return;
    }
    if (!json_object_get(history, name)) {
        json_put(history, name, json_array());
    }
    json_t *readings = json_object_get(history, name);
    json_array_append_new(readings, json_real((double)millicycles / 1000));
    const size_t count = json_array_size(readings);
    double *values = xcalloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = json_number_value(json_array_get(readings, i));
    }
    json_put(entry, name, json_real(quantiles_of(values, count).lower_quartile));
    free(values);
}

/* Readings from a shared core serve only until there is another. */
void instruction_costs_measure(struct worker *worker, json_t *history, json_t *results) {
    struct instruction_costs costs;
    if (worker_time_instructions(worker, &costs, NULL) != WORKER_OK) {
        return;
    }
    for (uint64_t i = 0; i < costs.count; i++) {
        const struct instruction_cost *cost = &costs.items[i];
        json_t *seen = member(history, cost->name);
        if (cost->disturbed && json_object_get(seen, "undisturbed")) {
            continue;
        }
        json_t *entry = member(member(results, "instructions"), cost->name);
        json_t *readings = member(seen, cost->disturbed ? "disturbed" : "undisturbed");
        add_reading(entry, readings, "cycles_each", cost->millicycles_each);
        add_reading(entry, readings, "latency", cost->latency_millicycles);
    }
}

void describe_floor(json_t *measurement, const json_t *instructions,
                    const struct bench_point *point) {
    const uint64_t jobs = point->size == SIZE_IMIX ? point->batch : 1;
    struct floor mean = {0, ""};
    for (uint64_t i = 0; i < jobs; i++) {
        const struct floor one = family_of(point->op)->jobs->floor(
            instructions, point->op, point->batch, (double)message_length(point, i));
        mean = (struct floor){mean.cycles + one.cycles / (double)jobs, one.assumes};
    }
    if (!isfinite(mean.cycles) || mean.cycles <= 0) {
        return;
    }
    const double cycles = json_number_value(json_object_get(measurement, "cycles_per_op"));
    json_put(measurement, "floor_cycles_per_op", json_real(mean.cycles));
    if (cycles < mean.cycles) {
        const char *doubt = json_is_true(json_object_get(measurement, "disturbed"))
                                ? "; and the core was shared, which upsets the count of cycles"
                            : cycles >= (1 - TIMING_ERROR) * mean.cycles
                                ? "; and a gap this small may be the error of timing"
                                : "";
        json_put(measurement, "below_floor",
                 json_sprintf("the floor assumes %s%s", mean.assumes, doubt));
    }
}
