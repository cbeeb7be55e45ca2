#include "harness/ops/generator.h"

#include <stdlib.h>
#include <sys/param.h>

#include "harness/util/terminal.h"

#define LONGEST_DRAWN_BYTES 48
#define WORK_OF_A_JOB 128 /* what setting one up is worth */
#define WORK_OF_A_HANDSHAKE_STEP 20000

void libcrypto_must(bool succeeded) {
    if (!succeeded) {
        exit(complain("libcrypto failed, perhaps for lack of memory"));
    }
}

void generator_start(struct generator *g, cb_op op, const struct family_jobs *family) {
    g->op = op;
    g->description = describe(op);
    g->family = family;
    g->essential = 1;
    g->pool = BN_CTX_new();
    libcrypto_must(g->pool != NULL);
    BN_CTX_start(g->pool);
}

void generator_free(struct generator *g) {
    BN_CTX_free(g->pool);
    free(g->cases);
    arena_free(&g->arena);
    *g = (struct generator){0};
}

cb_bytes some_bytes(struct generator *g, size_t len) {
    uint8_t *bytes = arena_alloc(&g->arena, len, 1);
    prng_fill(&g->prng, bytes, len);
    if (!g->typical && one_in(g, 16)) {
        memset(bytes, one_in(g, 2) ? 0xff : 0, len);
    }
    return (cb_bytes){bytes, len};
}

/* A field that may be empty sometimes is, and otherwise has any length. An IV is always random, so
 * that only the kinds that aim at a counter's carries reach them. */
static cb_bytes some_field(struct generator *g, const cb_field *field) {
    const uint64_t longest = MIN(field->max_len, LONGEST_DRAWN_BYTES);
    const cb_bytes bytes =
        some_bytes(g, g->typical || field->min_len > 0 ? field->usual_len
                      : one_in(g, 3) ? 0
                                     : roundup(between(g, 1, longest), field->step_len));
    if (field == &g->description.fields[IV]) {
        prng_fill(&g->prng, (uint8_t *)bytes.data, bytes.len);
    }
    return bytes;
}

cb_key_material random_secret(struct generator *g) {
    return (cb_key_material){.secret = some_field(g, &g->description.key[KEY_SECRET])};
}

const cb_key_material *keep_key(struct generator *g, cb_key_material material) {
    material.size = sizeof material;
    g->key_count++;
    return arena_copy(&g->arena, &material, sizeof material);
}

const cb_key_material *new_key(struct generator *g) {
    return takes_key(g->description.key) ? keep_key(g, g->family->make_key(g)) : NULL;
}

/* Keys that are numbers are slow to find, so a batch has only two. */
const cb_key_material *some_key(struct generator *g) {
    const cb_key_material **key = &g->recent_keys[one_in(g, 2)];
    if (!*key || (g->description.key[KEY_SECRET].name && !one_in(g, 3))) {
        *key = new_key(g);
    }
    return *key;
}

struct job *add_job_with(struct generator *g, const cb_key_material *key, size_t len) {
    const cb_description *d = &g->description;
    g->cases = grow(g->cases, g->count, sizeof *g->cases);
    g->cases[g->count] = (struct vector_case){.op = g->op, .job.key = key, .is_placed = true};
    struct job *job = &g->cases[g->count++].job;
    for (size_t i = 0; i < d->field_count; i++) {
        const cb_field *field = &d->fields[i];
        job->fields[i] = is_written(field) ? (cb_bytes){NULL, field->usual_len}
                         : i == IN && takes_message(d->fields)
                             ? some_bytes(g, roundup(len, field->step_len))
                             : some_field(g, field);
    }
    job->in_place = !g->typical && one_in(g, 2);
    if (!g->typical && one_in(g, 2)) {
        job->alignment = (struct alignment){true, (uint32_t)between(g, 0, MAX_OFFSET)};
    }
    if (g->family->mend_job) {
        g->family->mend_job(g, job);
    }
    return job;
}

struct job *add_job(struct generator *g, size_t len) {
    return add_job_with(g, some_key(g), len);
}

void add_one_invalid(struct generator *g, void (*spoil)(struct generator *g, struct job *job)) {
    static const size_t sizes[] = {5, 17, 9, 2, 33, 16, 8, 4};
    const size_t size = sizes[g->round % COUNT_OF(sizes)],
                 bad = g->round ? between(g, 0, size - 1) : 1;
    while (g->count < size) {
        struct job *job = add_job(g, 0);
        if (g->count - 1 == bad) {
            spoil(g, job);
        }
    }
    g->essential = MAX(bad + 1, 2);
}

bool ask_oracle(struct worker *oracle, struct vector_case *cases, size_t count, struct arena *arena,
                cb_error *error) {
    const cb_description d = describe(cases->op);
    struct job *jobs = xcalloc(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++) {
        jobs[i] = job_question(&d, cases[i].job);
        jobs[i].in_place = false;
        jobs[i].submission = 0;
    }
    const struct run_request request = {cases->op, d.batch_flags, jobs, .job_count = count};
    const struct run_result *result;
    bool answered = worker_run(oracle, &request, &result, error) == WORKER_OK;
    for (size_t i = 0; i < count && answered; i++) {
        const cb_status status =
            cb_fail(error, result->jobs[i].status, "%s", result->jobs[i].message);
        answered = status == CB_OK || status == cases[i].status;
        for (size_t f = 0; f < d.field_count; f++) {
            if (is_written(&d.fields[f])) {
                cases[i].job.fields[f] = arena_bytes(arena, result->jobs[i].fields[f]);
            }
        }
    }
    free(jobs);
    return answered;
}

double fixed_work(cb_op op, const struct job *job) {
    (void)op, (void)job;
    return WORK_OF_A_HANDSHAKE_STEP;
}

double message_work(cb_op op, const struct job *job) {
    (void)op;
    return (double)(MAX(job->fields[IN].len, job->repeat_to) + job->chained_len +
                    job->fields[IV].len + job->fields[AAD].len +
                    (job->key ? job->key->secret.len : 0) + WORK_OF_A_JOB);
}
