#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "harness/bench/run.h"
#include "harness/formats/results.h"
#include "harness/util/terminal.h"

#define MAX_NOTES_IN_ROW 32 /* characters */
#define MAX_SPEC_IN_ROW 32

static double number(const json_t *entry, const char *name) {
    return json_number_value(json_object_get(entry, name));
}

/* Only an operation with a guard has a kind. */
static const char *kind_of(const json_t *entry) {
    const json_t *guarded = json_object_get(entry, "guarded");
    return !guarded ? "" : json_is_true(guarded) ? " (guarded)" : " (bare)";
}

static bool same_point(const json_t *a, const json_t *b) {
    return strcmp(results_text(a, "op"), results_text(b, "op")) == 0 &&
           strcmp(kind_of(a), kind_of(b)) == 0 &&
           strcmp(results_text(a, "mix"), results_text(b, "mix")) == 0 &&
           number(a, "size") == number(b, "size") && number(a, "batch") == number(b, "batch") &&
           number(a, "threads") == number(b, "threads");
}

static int fewest_cycles_first(const void *a, const void *b) {
    const double first = number(*(json_t *const *)a, "cycles_per_op");
    const double second = number(*(json_t *const *)b, "cycles_per_op");
    return (first > second) - (first < second);
}

/* At least three significant digits, and never an exponent. */
static void add_figure(struct table *table, enum style style, double value, const char *unit) {
    const int decimals = value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3;
    if (value > 0) {
        table_add(table, style, "%.*f%s", decimals, value, unit);
    } else {
        table_add(table, STYLE_FAINT, "-");
    }
}

static void add_point(struct table *table, const json_t *entry) {
    table_add(table, STYLE_PLAIN, "%s%s", results_text(entry, "op"), kind_of(entry));
    if (*results_text(entry, "mix")) {
        table_add(table, STYLE_PLAIN, "%s", results_text(entry, "mix"));
    } else {
        table_add(table, STYLE_PLAIN, "%.0f", number(entry, "size"));
    }
    table_add(table, STYLE_PLAIN, "%.0f", number(entry, "batch"));
    table_add(table, STYLE_PLAIN, "%.0f", number(entry, "threads"));
    table_add(table, STYLE_PLAIN, "%s", results_text(entry, "backend"));
}

static void add_notes(struct table *table, const json_t *entry) {
    const char *notes = "", *counters = "", *name;
    if (strcmp(results_text(entry, "clock"), "simulated") == 0 && number(entry, "frequency_hz")) {
        notes = arena_printf(&table->arena, " at %g GHz", number(entry, "frequency_hz") / 1e9);
    }
    if (json_is_true(json_object_get(entry, "disturbed"))) {
        notes = "(shared core)";
    }
    if (number(entry, "device_ops_per_second")) {
        notes = arena_printf(&table->arena, "%s device_ops/s=%.0f", notes,
                             number(entry, "device_ops_per_second"));
    }
    json_t *value;
    json_object_foreach(json_object_get(entry, "counters"), name, value) {
        const double count = json_number_value(value);
        counters = arena_printf(&table->arena, count >= 1000 ? "%s %s=%.0f" : "%s %s=%.3g",
                                counters, name, count);
    }
    const bool fit = strlen(counters) <= MAX_NOTES_IN_ROW;
    notes = arena_printf(&table->arena, "%s%s", notes, fit ? counters : "");
    table_add(table, STYLE_FAINT, "%s", notes + (*notes == ' '));
    const char *below = results_text(entry, "below_floor");
    below = *below ? arena_printf(&table->arena, " below the floor: %s.", below) : "";
    notes = arena_printf(&table->arena, "%s%s", below, fit ? "" : counters);
    table_add_note(table, notes + (*notes == ' '));
}

static void add_ranking(struct table *table, json_t **entries, size_t count) {
    qsort(entries, count, sizeof(json_t *), fewest_cycles_first);
    const double best = number(entries[0], "cycles_per_op");
    for (size_t i = 0; i < count; i++) {
        const enum style style = i == 0 && count > 1 ? STYLE_GOOD : STYLE_PLAIN;
        add_point(table, entries[i]);
        add_figure(table, style, number(entries[i], "cycles_per_byte"), "");
        add_figure(table, style, number(entries[i], "cycles_per_op"), "");
        add_figure(table, style, number(entries[i], "ops_per_second"), "");
        if (json_is_number(json_object_get(entries[i], "spread"))) {
            table_add(table, STYLE_PLAIN, "%.1f%%", 100 * number(entries[i], "spread"));
        } else {
            table_add(table, STYLE_FAINT, "-");
        }
        add_figure(table, style, best > 0 ? number(entries[i], "cycles_per_op") / best : 0, "x");
        const double floor = number(entries[i], "floor_cycles_per_op");
        add_figure(table, style, floor > 0 ? number(entries[i], "cycles_per_op") / floor : 0, "x");
        add_notes(table, entries[i]);
    }
}

static void add_headings(struct table *table, const char *const *rest, size_t count) {
    static const char *const point[] = {"operation", "size", "batch", "threads", "backend"};
    for (size_t i = 0; i < COUNT_OF(point) + count; i++) {
        table_add(table, STYLE_BOLD, "%s",
                  i < COUNT_OF(point) ? point[i] : rest[i - COUNT_OF(point)]);
    }
}

static void add_counts(struct table *table, json_t **entries, size_t count) {
    table->alignment = "lrrrll";
    add_headings(table, (const char *const[]){""}, 1);
    for (size_t i = 0; i < count; i++) {
        add_point(table, entries[i]);
        add_notes(table, entries[i]);
    }
}

static void add_rankings(struct table *table, json_t **entries, size_t count) {
    static const char *const headings[] = {"cycles/byte", "cycles/op", "ops/s", "spread",
                                           "vs best",     "vs floor",  ""};
    table->alignment = "lrrrlrrrrrrl";
    add_headings(table, headings, COUNT_OF(headings));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && same_point(entries[first], entries[end])) {
            end++;
        }
        add_ranking(table, entries + first, end - first);
    }
}

static void print_clock(const json_t *measurements, const char *clock, const char *meaning,
                        FILE *out) {
    json_t **entries = xcalloc(json_array_size(measurements), sizeof(json_t *));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        entries[count] = json_array_get(measurements, i);
        count += strcmp(results_text(entries[count], "clock"), clock) == 0;
    }
    if (count > 0) {
        struct table table = {0};
        (strcmp(clock, "counted") == 0 ? add_counts : add_rankings)(&table, entries, count);
        print_line(out, "%s: %s", clock, meaning);
        table_print(&table, out);
        (void)fputc('\n', out);
    }
    free(entries);
}

static void print_unmeasured(const json_t *unmeasured, FILE *out) {
    static const char *const headings[] = {"reason"};
    struct table table = {.alignment = "lrrrll"};
    add_headings(&table, headings, COUNT_OF(headings));
    for (size_t i = 0; i < json_array_size(unmeasured); i++) {
        const json_t *entry = json_array_get(unmeasured, i);
        const bool failed = json_is_true(json_object_get(entry, "failed"));
        add_point(&table, entry);
        table_add(&table, failed ? STYLE_BAD : STYLE_FAINT, "%s%s", failed ? "FAILED: " : "",
                  results_text(entry, "reason"));
    }
    print_line(out, "no figure:");
    table_print(&table, out);
}

/* The path in a spec such as openssl:lib=PATH would push the figures off the screen. Such a spec
 * gets a number in the rows of `results`, and a line in `key`. */
static void number_long_specs(json_t *results, struct table *key) {
    static const char *const sections[] = {"measurements", "unmeasured"};
    size_t index, row, count = 0;
    json_t *backend, *entry;
    json_array_foreach(json_object_get(results, "backends"), index, backend) {
        const char *spec = results_text(backend, "name"), *options = strchrnul(spec, ':');
        if (strlen(spec) <= MAX_SPEC_IN_ROW || !strchr(options, '/')) {
            continue;
        }
        const char *label =
            arena_printf(&key->arena, "%.*s [%zu]", (int)(options - spec), spec, ++count);
        table_add(key, STYLE_PLAIN, "%s", label);
        table_add(key, STYLE_PLAIN, "%s", spec);
        table_add(key, STYLE_FAINT, "%s",
                  results_text(json_object_get(backend, "facts"), "library"));
        for (size_t i = 0; i < COUNT_OF(sections); i++) {
            json_array_foreach(json_object_get(results, sections[i]), row, entry) {
                if (strcmp(results_text(entry, "backend"), spec) == 0) {
                    json_put(entry, "backend", json_string(label));
                }
            }
        }
    }
}

void print_measurements(const json_t *results, FILE *out) {
    json_t *shown = json_deep_copy(results);
    struct table key = {.alignment = "lll"};
    number_long_specs(shown, &key);
    const json_t *measurements = json_object_get(shown, "measurements");
    char *source =
        xprintf("cycles from %s", results_text(json_object_get(shown, "machine"), "cycle_source"));
    print_clock(measurements, "measured", source, out);
    print_clock(measurements, "simulated", "cycles of a timing model, not of real hardware", out);
    print_clock(measurements, "counted", "events for each op, and no time", out);
    free(source);
    table_print(&key, out);
    if (json_array_size(json_object_get(shown, "unmeasured")) > 0) {
        print_unmeasured(json_object_get(shown, "unmeasured"), out);
    }
    json_decref(shown);
}
