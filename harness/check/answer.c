#include "harness/check/check.h"
#include "harness/util/terminal.h"
#include "harness/util/time.h"

#define BATCH_SECONDS 1.0

struct answering {
    struct worker *worker;
    struct arena *arena;
    struct tallies *tallies;
    struct tally *tally;
    struct answer *next;
    cb_bytes previous; /* of the last result */
    bool failed;
    cb_error *error;
};

static void fail(struct answering *a, const struct vector_case *c, const char *why) {
    if (!a->failed) {
        cb_fail(a->error, CB_FAULT, "line %u: %.600s", c->line, why);
    }
    a->failed = true;
}

static void take(void *context, const struct vector_case *c, const struct job_result *result,
                 size_t count) {
    (void)count;
    struct answering *a = context;
    const cb_description d = describe(c->op);
    const cb_status status = result->status;
    struct answer *answer = a->next++;
    *answer = (struct answer){status != CB_UNSUPPORTED, status != CB_OK || c->status != CB_OK,
                              .job = c->job};
    if (*result->overrun) {
        fail(a, c, result->overrun);
    } else if (status == CB_UNSUPPORTED) {
        tally_skip(a->tallies, a->tally, result->message);
    } else if (status != CB_OK && status != c->status &&
               !(is_refusal(status) && (c->question->refused || c->question->accepted))) {
        fail(a, c, result->message);
    }
    a->previous = arena_bytes(a->arena, result->previous);
    for (size_t i = 0; i < d.field_count && status == CB_OK; i++) {
        cb_bytes got = result->fields[i];
        if (is_written(&d.fields[i])) {
            answer->is_refusal |= c->question->is_verdict && !bytes_equal(got, c->job.fields[i]);
            got.len =
                c->is_truncated && got.len > c->job.fields[i].len ? c->job.fields[i].len : got.len;
            answer->job.fields[i] = arena_bytes(a->arena, got);
        }
    }
}

static bool run(struct answering *a, const struct vector_case *const *cases, size_t count,
                struct answer *answers) {
    cb_error error;
    a->next = answers;
    if (execute_batch(a->worker, cases, count, take, a, &error) != WORKER_OK) {
        fail(a, cases[0], error.message);
    }
    return !a->failed;
}

/* NIST's rule between checkpoints: a key takes in the last two outputs, and a mode with an IV goes
 * on as it would have. */
static void pass_checkpoint(struct arena *arena, struct job *job, cb_bytes previous,
                            cb_bytes last) {
    job->fields[IN] = job->fields[IV].len ? previous : last;
    job->fields[IV] = job->fields[IV].len ? last : job->fields[IV];
    if (job->key) {
        cb_key_material *key = arena_copy(arena, job->key, sizeof *key);
        uint8_t *secret = arena_copy(arena, key->secret.data, key->secret.len);
        for (size_t back = 1; back <= key->secret.len; back++) {
            secret[key->secret.len - back] ^=
                back <= last.len ? last.data[last.len - back] : previous.data[2 * last.len - back];
        }
        key->secret.data = secret;
        job->key = key;
    }
}

static void run_checkpoints(struct answering *a, struct vector_case c, struct answer *answer) {
    struct job *points = arena_alloc(a->arena, MONTE_CARLO_CHECKPOINTS, sizeof *points);
    const uint64_t len = cb_op_output_length(c.op, c.job.fields[IN].len);
    for (size_t i = 0; i < MONTE_CARLO_CHECKPOINTS; i++) {
        if (!run(a, (const struct vector_case *[]){&c}, 1, answer) || !answer->is_given) {
            return;
        }
        if (answer->job.fields[OUT].len != len || a->previous.len != len) {
            fail(a, &c, "the chain gave no output");
            return;
        }
        points[i] = answer->job;
        pass_checkpoint(a->arena, &c.job, a->previous, answer->job.fields[OUT]);
    }
    answer->checkpoints = points;
}

/* A key serves every case of its size in a row. */
static void make_keys(struct worker *worker, struct vector_set *set) {
    const struct vector_case *last = NULL;
    for (struct vector_case *c = set->cases; c < set->cases + set->count; c++) {
        if (c->skip || !c->question->make_key || !cb_find_capability(worker_info(worker), c->op)) {
            continue;
        }
        if (last && last->op == c->op) {
            c->job.key = last->job.key;
        } else {
            const cb_key_material key = c->question->make_key(&set->arena, c->op);
            c->job.key = arena_copy(&set->arena, &key, sizeof key);
        }
        last = c;
    }
}

const struct answer *answer_request(struct worker *worker, struct vector_set *set,
                                    struct tallies *tallies, struct tally *tally, cb_error *error) {
    struct answering a = {worker, &set->arena, tallies, tally, .error = error};
    struct answer *answers = arena_alloc(a.arena, set->count, sizeof *answers);
    struct pace *paces = NULL;
    make_keys(worker, set);
    for (size_t at = 0, count; at < set->count && !a.failed; at += count) {
        const struct vector_case *first = &set->cases[at], *cases[MAX_BATCH_CASES];
        progress_show((double)at / (double)set->count, "answering");
        count = 1;
        if (first->skip || !cb_find_capability(worker_info(worker), first->op)) {
            tally_skip(tallies, tally, first->skip ? first->skip : "unsupported operation");
        } else if (first->is_chained) {
            run_checkpoints(&a, *first, &answers[at]);
        } else {
            struct pace *pace = pace_of(&paces, first->op);
            double work = 0;
            for (count = 0;
                 at + count < set->count && count < MAX_BATCH_CASES && !first[count].skip &&
                 first[count].op == first->op && work <= pace_allowance(pace, BATCH_SECONDS);
                 count++) {
                set->cases[at + count].is_placed = true;
                cases[count] = &first[count];
                work += case_work(cases[count]);
            }
            const size_t offered = count;
            const uint64_t start = now_ns();
            count = execute_batch_length(cases, offered);
            run(&a, cases, count, &answers[at]);
            pace_learn(pace, work * (double)count / (double)offered, seconds_since(start));
        }
    }
    progress_clear();
    tally->passed = set->count - tally->skipped;
    return a.failed ? NULL : answers;
}
