#include "harness/bench/instruction_costs.h"

#include <stdlib.h>

#include "harness/bench/quantiles.h"
#include "harness/formats/results.h"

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
