#include "harness/cross/shrink.h"

#include <stdlib.h>
#include <sys/param.h>

#include "harness/util/time.h"

#define SHRINKING_SECONDS 10
#define LENGTHS_TRIED_IN_TURN 130

const struct vector_case *const *with_outputs(struct candidate *oracle,
                                              const struct vector_case *generated, size_t count,
                                              struct arena *arena, cb_error *error) {
    struct vector_case *cases = arena_copy(arena, generated, count * sizeof *cases);
    const struct vector_case **list = arena_alloc(arena, count, sizeof(const struct vector_case *));
    double work = 0;
    for (size_t i = 0; i < count; i++) {
        list[i] = &cases[i];
        work += cases[i].job.repeat_to ? 0 : case_work(&cases[i]); /* the oracle is spared those */
    }
    const uint64_t start = now_ns();
    const bool answered =
        family_of(cases->op)->jobs->expect(oracle->worker, cases, count, arena, error);
    pace_learn(pace_of(&oracle->paces, cases->op), work, seconds_since(start));
    return answered ? list : NULL;
}

bool finding_try(struct finding *finding, struct candidate *candidate, struct ruling **rulings) {
    cb_error error;
    *rulings = arena_alloc(&finding->arena, finding->count, sizeof **rulings);
    finding->ending =
        candidate_try(candidate, finding->cases, finding->count, &finding->arena, *rulings, &error);
    if (finding->ending != ENDED_WELL) {
        finding->why = arena_printf(&finding->arena, "%s", error.message);
        return finding->ending != ENDED_INTERRUPTED;
    }
    for (size_t i = 0; i < finding->count; i++) {
        if ((*rulings)[i].judgement == JUDGED_FAILED) {
            const struct job *job = &finding->cases[i]->job;
            finding->why = arena_printf(
                &finding->arena, "job %zu of %zu, on %llu bytes: %s", i + 1, finding->count,
                (unsigned long long)MAX(job->repeat_to, job->fields[IN].len), (*rulings)[i].why);
            return true;
        }
    }
    return false;
}

struct shrinking {
    struct candidate *candidate, *oracle;
    struct finding *best;
    struct vector_case *jobs; /* the best, as they were generated; `best->count` of them */
    uint64_t start_ns;
};

static bool has_time(const struct shrinking *s) {
    return seconds_since(s->start_ns) < SHRINKING_SECONDS && !workers_interrupted();
}

/* Keeps these jobs if they fail in the same way. */
static bool adopt(struct shrinking *s, const struct vector_case *jobs, size_t count) {
    struct finding tried = {.count = count};
    struct ruling *rulings;
    cb_error unused;
    tried.cases = has_time(s) ? with_outputs(s->oracle, jobs, count, &tried.arena, &unused) : NULL;
    if (!tried.cases || !finding_try(&tried, s->candidate, &rulings) ||
        tried.ending != s->best->ending) {
        arena_free(&tried.arena);
        return false;
    }
    arena_free(&s->best->arena);
    *s->best = tried;
    memmove(s->jobs, jobs, count * sizeof *jobs);
    return true;
}

static bool adopt_without(struct shrinking *s, size_t start, size_t len) {
    const size_t count = s->best->count - len;
    struct vector_case *jobs = xcalloc(count, sizeof *jobs);
    memcpy(jobs, s->jobs, start * sizeof *jobs);
    memcpy(jobs + start, s->jobs + start + len, (count - start) * sizeof *jobs);
    const bool adopted = adopt(s, jobs, count);
    free(jobs);
    return adopted;
}

static void drop_jobs(struct shrinking *s) {
    for (size_t i = 0; s->best->count > 1 && i < s->best->count; i++) {
        adopt(s, &s->jobs[i], 1);
    }
    for (size_t len = MAX_BATCH_CASES; len > 0; len /= 2) {
        for (size_t start = 0; start + len <= s->best->count && len < s->best->count;) {
            start += adopt_without(s, start, len) ? 0 : len;
        }
    }
}

/* Tries `changed` in the place of one job. */
static bool adopt_job(struct shrinking *s, size_t index, struct job changed) {
    const struct job before = s->jobs[index].job;
    s->jobs[index].job = changed;
    const bool adopted = adopt(s, s->jobs, s->best->count);
    s->jobs[index].job = adopted ? changed : before;
    return adopted;
}

static bool adopt_length(struct shrinking *s, size_t index, size_t field, uint64_t len) {
    struct job changed = s->jobs[index].job;
    changed.fields[field].len = len;
    return adopt_job(s, index, changed);
}

/* A field that cannot be empty, such as an IV, goes no lower than its usual length if that fails.
 */
static void shorten(struct shrinking *s, size_t index, size_t field, const cb_field *rule) {
    const cb_bytes *bytes = &s->jobs[index].job.fields[field];
    const uint64_t least = rule->min_len, unit = rule->step_len;
    if (least > 0 &&
        (bytes->len <= rule->usual_len || adopt_length(s, index, field, rule->usual_len))) {
        return;
    }
    for (uint64_t i = 0; i < LENGTHS_TRIED_IN_TURN && least + i * unit < bytes->len; i++) {
        if (adopt_length(s, index, field, least + i * unit)) {
            return;
        }
    }
    for (uint64_t step = CB_MAX_MESSAGE_BYTES; step >= unit; step /= 2) {
        while (bytes->len >= least + step && adopt_length(s, index, field, bytes->len - step)) {
        }
    }
}

static void simplify_job(struct shrinking *s, size_t index) {
    const cb_description d = describe(s->jobs[index].op);
    const struct job *job = &s->jobs[index].job;
    struct job plain = *job;
    plain.in_place = false;
    if (job->in_place) {
        adopt_job(s, index, plain);
    }
    plain = *job;
    plain.submission = 0;
    if (job->submission) {
        adopt_job(s, index, plain);
    }
    for (size_t i = 0; i < d.field_count; i++) {
        if (!(d.fields[i].flags & (CB_FIELD_WRITTEN | CB_FIELD_NUMBER))) {
            shorten(s, index, i, &d.fields[i]);
        }
    }
    plain = *job;
    plain.alignment = (struct alignment){0};
    if (job->alignment.from_start) {
        adopt_job(s, index, plain);
    }
}

void shrink(struct finding *found, const struct vector_case *jobs, struct candidate *candidate,
            struct candidate *oracle) {
    if (jobs->job.repeat_to) {
        return;
    }
    struct shrinking s = {candidate, oracle, found, xcalloc(found->count, sizeof *jobs), now_ns()};
    memcpy(s.jobs, jobs, found->count * sizeof *jobs);
    candidate_shorten_timeout(candidate, true);
    drop_jobs(&s);
    for (size_t i = 0; i < found->count; i++) {
        simplify_job(&s, i);
    }
    candidate_shorten_timeout(candidate, false);
    free(s.jobs);
}
