#include "harness/bench/workload.h"

#include <sys/param.h>

#define IMIX_PERIOD 12

/* A batch repeats its jobs after about this many, so that the oracle's work stays small. */
#define DISTINCT_JOBS 16

bool has_size(cb_op op) {
    const cb_description d = describe(op);
    return takes_message(d.fields);
}

bool has_guard(cb_op op) {
    return describe(op).batch_flags & GUARD_FLAGS;
}

uint64_t message_length(const struct bench_point *point, uint64_t job) {
    static const uint64_t imix[IMIX_PERIOD] = {64,   576, 64,  64, 576, 64,
                                               1500, 64,  576, 64, 576, 64};
    const cb_description d = describe(point->op);
    const uint64_t len = point->size == SIZE_IMIX ? imix[job % IMIX_PERIOD] : point->size;
    return takes_message(d.fields) ? roundup(len, d.fields[IN].step_len)
                                   : buffer_rule(d.fields, CB_BUFFER_IN).usual_len;
}

uint64_t point_bytes(const struct bench_point *point) {
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < IMIX_PERIOD; i++) {
        bytes += message_length(point, i) * ((point->batch + IMIX_PERIOD - 1 - i) / IMIX_PERIOD);
    }
    return bytes;
}

uint64_t point_keys(const struct bench_point *point) {
    const cb_description d = describe(point->op);
    return takes_key(d.key) ? MIN(point->keys, point->batch) : 0;
}

/* Whole rounds of the keys and of the mix of lengths. */
static uint64_t distinct_jobs(const struct bench_point *point) {
    const uint64_t keys = MAX(point_keys(point), 1);
    const bool mixed = message_length(point, 0) != message_length(point, 1);
    uint64_t count = keys;
    while (count < DISTINCT_JOBS || (mixed && count % IMIX_PERIOD)) {
        count += keys;
    }
    return MIN(count, point->batch);
}

bool workload_build(const struct bench_point *point, struct worker *oracle, struct arena *arena,
                    struct bench_request *request, cb_error *error) {
    struct generator g = {.prng = {point->op},
                          .typical = true,
                          .exponents_per_modulus = point->exponents_per_modulus};
    generator_start(&g, point->op, family_of(point->op)->jobs);
    const uint64_t keys = point_keys(point), count = distinct_jobs(point);
    const cb_field out = buffer_rule(g.description.fields, CB_BUFFER_OUT);
    for (uint64_t i = 0; i < count;
         i++) { /* in place, where an output is valid as the next input */
        add_job_with(&g,
                     i < keys ? new_key(&g)
                     : i      ? g.cases[i - MAX(keys, 1)].job.key
                              : NULL,
                     message_length(point, i))
            ->in_place = out.flags & (CB_FIELD_LIKE_INPUT | CB_FIELD_NUMBER);
    }
    const bool alternates = g.cases->job.in_place && checks_tag(point->op);
    struct job *jobs = arena_alloc(&g.arena, count * (1 + alternates), sizeof *jobs);
    bool answered = true;
    /* Asking again, with each ciphertext as the message, gives the jobs that undo the first. */
    for (uint64_t turn = 0; turn <= alternates && answered; turn++) {
        answered = g.family->expect(oracle, g.cases, count, &g.arena, error);
        for (uint64_t i = 0; i < count; i++) {
            jobs[turn * count + i] = g.cases[i].job;
        }
    }
    *request = (struct bench_request){
        {point->op, g.description.batch_flags, jobs, .job_count = count * (1 + alternates)},
        alternates,
        point->batch,
        point->threads};
    *arena = g.arena;
    g.arena = (struct arena){0};
    generator_free(&g);
    return answered;
}
