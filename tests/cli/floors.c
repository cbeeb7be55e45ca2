/* Reads a measurement with a member `instructions`, and prints it with its floor. */
#include "harness/bench/figures.h"

#include <stdio.h>

static uint64_t count_of(const json_t *entry, const char *name) {
    return (uint64_t)json_integer_value(json_object_get(entry, name));
}

int main(void) {
    json_t *entry = json_loadf(stdin, 0, NULL);
    struct bench_point point = {.size = count_of(entry, "size"), .batch = count_of(entry, "batch")};
    const char *op = json_string_value(json_object_get(entry, "op"));
    const bool known = op && cb_op_parse(op, &point.op, NULL) == CB_OK;
    if (known) {
        describe_floor(entry, json_object_get(entry, "instructions"), &point);
        json_dumpf(entry, stdout, 0);
    }
    json_decref(entry);
    return !known;
}
