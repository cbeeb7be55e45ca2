/* A simulator has no noise, so every class must take exactly the same cycles and counts. */
#include <inttypes.h>

#include "harness/leak/leak.h"

#define MESSAGE_BYTES 256
#define FULL_BATCH 4

/* The cycles, and then each counter. A name lives in the generator's arena. */
struct counts {
    cb_counter each[1 + CB_MAX_COUNTERS];
    size_t count;
};

struct counting {
    const struct leak_subject *subject;
    struct classes classes;
    uint64_t runs;
    struct outcome outcome;
};

static bool count_class(struct counting *c, size_t class, uint64_t batch, struct counts *counts) {
    struct generator *g = &c->classes.g;
    struct job jobs[FULL_BATCH];
    for (uint64_t i = 0; i < batch; i++) {
        jobs[i] = class_job(&c->classes, class);
    }
    const struct leak_request request = {
        {g->op, g->description.batch_flags, jobs, .job_count = batch}, .method = LEAK_COUNTS};
    struct leak_result result;
    if (!leak_ask(c->subject->worker, &request, &result, &c->outcome)) {
        return false;
    }
    *counts = (struct counts){{{"cycles", result.report.cycles, 0}}, 1};
    for (uint32_t i = 0; i < result.report.counter_count; i++) {
        cb_counter *counter = &counts->each[counts->count++];
        *counter = result.report.counters[i];
        counter->name = arena_printf(&g->arena, "%s", counter->name);
    }
    c->runs++;
    return true;
}

static cb_counter named(const struct counts *counts, const char *name) {
    for (size_t i = 0; i < counts->count; i++) {
        if (strcmp(counts->each[i].name, name) == 0) {
            return counts->each[i];
        }
    }
    return (cb_counter){name, 0, 0};
}

static bool agree(const struct counts *a, const struct counts *b, const char *name) {
    return named(a, name).value == named(b, name).value &&
           named(a, name).out_of == named(b, name).out_of;
}

/* The fixed class runs before and after the other. What differs between those two depends on what
 * ran earlier, and proves nothing. */
static void compare(struct counting *c, size_t class, const struct counts *before,
                    const struct counts *other, const struct counts *after) {
    for (size_t i = 0; i < before->count + other->count && !c->outcome.entry; i++) {
        const char *name =
            (i < before->count ? before->each[i] : other->each[i - before->count]).name;
        if (agree(before, other, name) || !agree(before, after, name)) {
            continue;
        }
        const cb_counter fixed = named(before, name), varied = named(other, name);
        const bool in_value = fixed.value != varied.value;
        c->outcome =
            conclude(LEAK_FOUND, "%s%s: %" PRIu64 " for %s secrets, and %" PRIu64 " for fixed ones",
                     in_value ? "" : "the whole of ", name, in_value ? varied.value : varied.out_of,
                     class_names[class], in_value ? fixed.value : fixed.out_of);
    }
}

/* Returns how many of the counts could have shown a difference. */
static size_t count_batches(struct counting *c, uint64_t batch) {
    struct counts fixed, other, again;
    if (!count_class(c, SECRETS_FIXED, batch, &fixed)) {
        return 0;
    }
    size_t steady = 0;
    for (size_t class = 0; class < c->classes.count && !c->outcome.entry; class++) {
        if (!count_class(c, class, batch, &other)) {
            return 0;
        }
        bool same = fixed.count == other.count;
        for (size_t i = 0; i < fixed.count; i++) {
            const bool agrees = agree(&fixed, &other, fixed.each[i].name);
            steady += class == SECRETS_FIXED && agrees && fixed.each[i].value;
            same &= agrees;
        }
        if (!same && class != SECRETS_FIXED && count_class(c, SECRETS_FIXED, batch, &again)) {
            compare(c, class, &fixed, &other, &again);
            fixed = again;
        }
    }
    return steady;
}

struct outcome test_counts(const struct leak_subject *subject) {
    struct counting c = {.subject = subject};
    size_t steady = 0;
    if (classes_start(&c.classes, subject, MESSAGE_BYTES, &c.outcome)) {
        steady = count_batches(&c, 1);
    }
    /* A simulator takes seconds over a large power. */
    if (!c.outcome.entry && (subject->thorough || takes_message(c.classes.g.description.fields))) {
        count_batches(&c, FULL_BATCH);
    }
    if (!c.outcome.entry && steady) {
        c.outcome = conclude(NONE_FOUND,
                             "%zu counts are equal in %" PRIu64
                             " batches; a difference of 1 would have shown",
                             steady, c.runs);
    } else if (!c.outcome.entry) {
        c.outcome = conclude(NOT_TESTED, "it reports no count that repeats for the same job");
    }
    json_put(c.outcome.entry, "measurements", json_integer((json_int_t)c.runs));
    generator_free(&c.classes.g);
    return note_held(subject, c.outcome);
}
