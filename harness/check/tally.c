#include "harness/check/tally.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "harness/formats/results.h"
#include "harness/util/terminal.h"

#define REASONS_KEPT 48
#define FAILURES_SHOWN 12 /* for each backend */

struct tally *tallies_add(struct tallies *tallies, const char *backend, const char *source,
                          cb_op op) {
    tallies->items = grow(tallies->items, tallies->count, sizeof *tallies->items);
    struct tally *tally = &tallies->items[tallies->count++];
    *tally = (struct tally){.backend = backend, .source = source, .op = op};
    return tally;
}

void tallies_free(struct tallies *tallies) {
    free(tallies->items);
    free(tallies->coverages);
    arena_free(&tallies->arena);
}

void tallies_add_coverage(struct tallies *tallies, struct coverage coverage) {
    if (coverage.cases_reached < coverage.cases) {
        tallies->coverages = grow(tallies->coverages, tallies->coverage_count, sizeof coverage);
        tallies->coverages[tallies->coverage_count++] = coverage;
    }
}

/* A backend may word each refusal differently, so the list of reasons is bounded. */
static struct skip_count *count_skips(struct arena *arena, struct skip_count **link,
                                      const char *reason, uint64_t count) {
    for (size_t seen = 0; *link && strcmp((*link)->reason, reason) != 0;) {
        link = &(*link)->next;
        if (++seen == REASONS_KEPT) {
            reason = "other reasons";
        }
    }
    if (!*link) {
        *link = arena_alloc(arena, 1, sizeof **link);
        (*link)->reason = arena_copy(arena, reason, strlen(reason));
    }
    (*link)->count += count;
    return *link;
}

void tally_out_of_scope(struct tallies *tallies, struct tally *tally, const char *reason) {
    tally->skipped++;
    count_skips(&tallies->arena, &tally->skips, reason, 1)->out_of_scope = true;
}

void tally_skip(struct tallies *tallies, struct tally *tally, const char *reason) {
    tally->skipped++;
    count_skips(&tallies->arena, &tally->skips, reason, 1);
}

void tally_fail(struct tallies *tallies, struct tally *tally, const struct vector_case *failed,
                const char *message) {
    if (tally->failed < FAILURES_KEPT) {
        struct arena *arena = &tallies->arena;
        tally->failures[tally->failed] = (struct failure){
            !failed->line  ? arena_printf(arena, "%s", failed->name)
            : failed->name ? arena_printf(arena, "line %u (%s)", failed->line, failed->name)
                           : arena_printf(arena, "line %u", failed->line),
            arena_copy(arena, message, strlen(message)),
        };
    }
    tally->failed++;
}

static bool belongs_to(const struct tally *tally, const char *backend) {
    return !backend || strcmp(tally->backend, backend) == 0;
}

struct tally tallies_total(const struct tallies *tallies, const char *backend) {
    struct tally total = {.backend = backend};
    for (size_t i = 0; i < tallies->count; i++) {
        const struct tally *tally = &tallies->items[i];
        if (belongs_to(tally, backend)) {
            total.passed += tally->passed;
            total.failed += tally->failed;
            total.skipped += tally->skipped;
        }
    }
    return total;
}

static const char *op_label(cb_op op, char name[CB_OP_NAME_SIZE]) {
    return op ? cb_op_name(op, name) : "other";
}

static struct skip_count *sum_skips(struct arena *arena, const struct tallies *tallies,
                                    const char *backend, bool out_of_scope) {
    struct skip_count *skips = NULL;
    for (size_t i = 0; i < tallies->count; i++) {
        const struct tally *tally = &tallies->items[i];
        for (const struct skip_count *skip = tally->skips; skip && belongs_to(tally, backend);
             skip = skip->next) {
            if (skip->out_of_scope == out_of_scope) {
                count_skips(arena, &skips, skip->reason, skip->count);
            }
        }
    }
    return skips;
}

static void add_skip_cells(struct table *table, const struct tallies *tallies,
                           const char *backend) {
    const struct skip_count *skips = sum_skips(&table->arena, tallies, backend, false);
    if (!skips) {
        table_add(table, STYLE_PLAIN, "0");
        table_add(table, STYLE_PLAIN, "%s", "");
    }
    for (const struct skip_count *skip = skips; skip; skip = skip->next) {
        for (int blank = 0; blank < 3 && skip != skips; blank++) {
            table_add(table, STYLE_PLAIN, "%s", "");
        }
        table_add(table, STYLE_PLAIN, "%llu", (unsigned long long)skip->count);
        table_add(table, STYLE_FAINT, "%s", skip->reason);
    }
}

/* The first failure of each operation and file, since its neighbours mostly share its cause. */
static void print_failures(const struct tallies *tallies, const char *backend, FILE *stream) {
    uint64_t shown = 0;
    for (size_t i = 0; i < tallies->count && shown < FAILURES_SHOWN; i++) {
        const struct tally *tally = &tallies->items[i];
        if (tally->failed > 0 && belongs_to(tally, backend)) {
            char name[CB_OP_NAME_SIZE];
            (void)fputs(shown++ ? "" : "\n", stream);
            print_line(stream, "FAIL %s %s: %s, %s: %s", backend, op_label(tally->op, name),
                       tally->source, tally->failures[0].name, tally->failures[0].message);
        }
    }
    const uint64_t failed = tallies_total(tallies, backend).failed;
    if (failed > shown) {
        print_line(stream, "and %llu more on %s; --json lists the first of each operation and file",
                   (unsigned long long)(failed - shown), backend);
    }
}

static void print_out_of_scope(const struct tallies *tallies, const char *backend, FILE *stream) {
    struct table table = {.alignment = "rl"};
    const struct skip_count *skip = sum_skips(&table.arena, tallies, backend, true);
    (void)fputs(skip ? "\nOut of scope, and skipped on every backend:\n" : "", stream);
    for (; skip; skip = skip->next) {
        table_add(&table, STYLE_PLAIN, "  %llu", (unsigned long long)skip->count);
        table_add(&table, STYLE_FAINT, "%s", skip->reason);
    }
    table_print(&table, stream);
}

static void print_samples(const struct tallies *tallies, FILE *stream) {
    for (size_t i = 0; i < tallies->coverage_count; i++) {
        const struct coverage *c = &tallies->coverages[i];
        (void)fputs(i ? "" : "\n", stream);
        print_line(stream,
                   "%s was sampled: %" PRIu64 " of %" PRIu64 " cases, from %" PRIu64 " of %" PRIu64
                   " groups and %" PRIu64 " of %" PRIu64 " operations",
                   c->backend, c->cases_reached, c->cases, c->groups_reached, c->groups,
                   c->ops_reached, c->ops);
    }
}

void tallies_print_counts(const struct tallies *tallies, const char *const *backends, size_t count,
                          FILE *stream) {
    static const char *const headings[] = {"backend", "passed", "failed", "skipped", "because"};
    struct table table = {.alignment = "lrrrl"};
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        table_add(&table, STYLE_BOLD, "%s", headings[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const struct tally total = tallies_total(tallies, backends[i]);
        table_add(&table, STYLE_PLAIN, "%s", backends[i]);
        table_add(&table, total.passed && !total.failed ? STYLE_GOOD : STYLE_PLAIN, "%llu",
                  (unsigned long long)total.passed);
        table_add(&table, total.failed ? STYLE_BAD : STYLE_PLAIN, "%llu",
                  (unsigned long long)total.failed);
        add_skip_cells(&table, tallies, backends[i]);
    }
    table_print(&table, stream);
}

void tallies_print(const struct tallies *tallies, const char *const *backends, size_t count,
                   FILE *stream) {
    tallies_print_counts(tallies, backends, count, stream);
    print_out_of_scope(tallies, backends[0], stream);
    print_samples(tallies, stream);
    for (size_t i = 0; i < count; i++) {
        print_failures(tallies, backends[i], stream);
    }
}

static json_t *tally_to_json(const struct tally *tally) {
    json_t *reasons = json_object();
    for (const struct skip_count *skip = tally->skips; skip; skip = skip->next) {
        json_put(reasons, skip->reason, json_integer((json_int_t)skip->count));
    }
    json_t *failures = json_array();
    for (size_t i = 0; i < tally->failed && i < FAILURES_KEPT; i++) {
        json_array_append_new(failures,
                              json_pack("{so so}", "case", json_text(tally->failures[i].name),
                                        "message", json_text(tally->failures[i].message)));
    }
    char name[CB_OP_NAME_SIZE];
    return json_pack("{so ss so sI sI sI so so}", "backend", json_text(tally->backend), "op",
                     op_label(tally->op, name), "source", json_text(tally->source), "passed",
                     (json_int_t)tally->passed, "failed", (json_int_t)tally->failed, "skipped",
                     (json_int_t)tally->skipped, "skip_reasons", reasons, "failures", failures);
}

static json_t *share(uint64_t reached, uint64_t of) {
    return json_pack("{sI sI}", "run", (json_int_t)reached, "of", (json_int_t)of);
}

void tallies_to_json(const struct tallies *tallies, json_t *results) {
    for (size_t i = 0; i < tallies->count; i++) {
        results_add(results, "checks", tally_to_json(&tallies->items[i]));
    }
    for (size_t i = 0; i < tallies->coverage_count; i++) {
        const struct coverage *c = &tallies->coverages[i];
        results_add(results, "samples",
                    json_pack("{so so so so}", "backend", json_text(c->backend), "cases",
                              share(c->cases_reached, c->cases), "groups",
                              share(c->groups_reached, c->groups), "operations",
                              share(c->ops_reached, c->ops)));
    }
}
