#include "harness/check/execute.h"

#include "harness/ops/families.h"

#define BATCH_CASES 512
#define BATCH_WORK (4 << 20)

/* A message runs both apart and in place. Other jobs are too dear to do twice. */
static size_t runs_of(const cb_description *d, const struct vector_case *c) {
    return c->is_placed || c->is_chained || c->job.repeat_to || !takes_message(d->fields) ? 1 : 2;
}

double case_work(const struct vector_case *c) {
    const cb_description d = describe(c->op);
    return job_work(c->op, &c->job) *
           (c->is_chained ? MONTE_CARLO_ROUNDS / 2.0 : (double)runs_of(&d, c));
}

size_t execute_batch_length(const struct vector_case *const *cases, size_t count) {
    size_t length = 0;
    for (double work = 0;
         length < count && length < BATCH_CASES && work < BATCH_WORK &&
         cases[length]->op == cases[0]->op && cases[length]->is_chained == cases[0]->is_chained;
         length++) {
        work += job_work(cases[length]->op, &cases[length]->job);
    }
    return length;
}

enum worker_outcome execute_batch(struct worker *worker, const struct vector_case *const *cases,
                                  size_t count, result_receiver *receive, void *context,
                                  cb_error *error) {
    const cb_description d = describe(cases[0]->op);
    struct arena arena = {0};
    struct job *jobs = arena_alloc(&arena, 2 * count, sizeof *jobs);
    /* The defences are off, since blinding would replace the operands that a case was built around.
     */
    struct run_request request = {cases[0]->op, d.batch_flags, jobs,
                                  .fenced = !cases[0]->is_chained,
                                  .rounds = cases[0]->is_chained ? MONTE_CARLO_ROUNDS : 0};
    for (size_t i = 0; i < count; i++) {
        const struct vector_case *c = cases[i];
        for (size_t run = 0; run < runs_of(&d, c); run++) {
            struct job *job = &jobs[request.job_count++];
            *job = job_question(&d, c->job);
            /* Jobs that run once take turns, by a rule that does not depend on the batch. */
            job->in_place = c->is_chained             ? false
                            : c->is_placed            ? job->in_place
                            : takes_message(d.fields) ? run == 1
                                                      : __builtin_parity(c->line);
        }
    }
    const struct run_result *result;
    const enum worker_outcome ended = worker_run(worker, &request, &result, error);
    for (size_t i = 0, job = 0; ended == WORKER_OK && i < count; i++) {
        struct job_result results[2];
        for (size_t run = 0; run < runs_of(&d, cases[i]); run++) {
            cb_bytes *out = &results[run].fields[OUT];
            results[run] = result->jobs[job];
            results[run].in_place = jobs[job++].in_place;
            if (cases[i]->decode && results[run].status == CB_OK) {
                uint8_t *message = arena_alloc(&arena, out->len, 1);
                results[run].status = cases[i]->decode(out->data, out->len, message, &out->len);
                out->data = message;
            }
        }
        receive(context, cases[i], results, runs_of(&d, cases[i]));
    }
    if (ended == WORKER_OK) {
        cb_fail(error, CB_OK, "%s", result->printed);
    }
    arena_free(&arena);
    return ended;
}
