#include "harness/cross/cross.h"

#include <math.h>
#include <stdlib.h>

#include "harness/util/terminal.h"
#include "harness/util/time.h"

#define BATCHES_IN_A_RUN 100
#define LONGEST_BATCH_SECONDS 1.0
#define TOO_SLOW "too slow for this kind of batch (see --seconds)"

/* One backend's part in one probe. */
struct part {
    double spent_seconds;
    bool has_run;
    bool was_too_slow;
};

/* One kind of batch for one algorithm. */
struct probe {
    const struct kind *kind;
    uint32_t algorithm;
    const char *source;
    uint64_t round;
    double spent_seconds, oracle_seconds;
    struct part *parts; /* for each candidate */
};

struct run {
    struct crossing *crossing;
    struct probe *probes;
    size_t probe_count;
    uint64_t start_ns;
    double shrinking_seconds;
    struct arena arena;
};

static double elapsed(const struct run *run) {
    return seconds_since(run->start_ns) - run->shrinking_seconds;
}

static bool *has_failed(const struct run *run, size_t candidate, uint32_t algorithm) {
    return &pace_of(&run->crossing->candidates[candidate].paces, CB_OP(algorithm, 0))->has_failed;
}

/* ---- Probes and their batches----------------------------------------------------------------- */

static bool is_first_of_algorithm(const cb_op *ops, size_t index) {
    size_t first = 0;
    while (CB_OP_ALGORITHM(ops[first]) != CB_OP_ALGORITHM(ops[index])) {
        first++;
    }
    return first == index;
}

static void list_probes(struct run *run) {
    struct crossing *c = run->crossing;
    for (size_t i = 0; i < c->op_count; i++) {
        const struct kind *kinds[MAX_KINDS];
        const size_t count = is_first_of_algorithm(c->ops, i) ? kinds_for(c->ops[i], kinds) : 0;
        for (size_t k = 0; k < count; k++) {
            if (c->admits_kind(c->context, kinds[k]->name)) {
                run->probes = grow(run->probes, run->probe_count, sizeof *run->probes);
                run->probes[run->probe_count++] = (struct probe){
                    .kind = kinds[k],
                    .algorithm = CB_OP_ALGORITHM(c->ops[i]),
                    .source = arena_printf(&c->tallies.arena, "cross: %s", kinds[k]->name),
                    .parts = arena_alloc(&run->arena, c->candidate_count, sizeof(struct part))};
            }
        }
    }
}

/* A batch depends on the seed, the kind, the algorithm and the round, and on nothing else. */
static void start_batch(const struct crossing *c, const struct probe *probe, struct generator *g) {
    *g = (struct generator){
        .op = CB_OP(probe->algorithm, 0), .round = probe->round, .prng = {c->seed}};
    for (const char *letter = probe->kind->name; *letter; letter++) {
        g->prng.state = prng_next(&g->prng) ^ (uint8_t)*letter;
    }
    g->prng.state = prng_next(&g->prng) ^ (probe->round << 16 | probe->algorithm);
    const struct family_jobs *family = family_of(g->op)->jobs;
    cb_op op = CB_OP(probe->algorithm,
                     family->draw_bits ? family->draw_bits(g, probe->kind->any_size) : 0);
    const bool is_admitted = family->draw_bits && c->admits_op(c->context, op);
    for (size_t i = 0, seen = 0; i < c->op_count && !is_admitted; i++) {
        if (CB_OP_ALGORITHM(c->ops[i]) == probe->algorithm && one_in(g, ++seen)) {
            op = c->ops[i];
        }
    }
    generator_start(g, op, family);
}

/* ---- Who runs what --------------------------------------------------------------------------- */

static bool takes_part(const struct run *run, const struct probe *probe, size_t candidate) {
    const struct crossing *c = run->crossing;
    for (size_t i = 0; i < c->op_count && !*has_failed(run, candidate, probe->algorithm); i++) {
        if (CB_OP_ALGORITHM(c->ops[i]) == probe->algorithm &&
            !candidate_skip_reason(&c->candidates[candidate], c->ops[i])) {
            return !(probe->kind->is_vast && probe->parts[candidate].was_too_slow);
        }
    }
    return false;
}

/* A slow backend skips rounds, so that it takes no longer than the oracle or the quickest one. */
static bool has_turn(const struct run *run, const struct probe *probe, size_t candidate) {
    const double spent = probe->parts[candidate].spent_seconds;
    bool is_quickest = true;
    for (size_t i = 0; i < run->crossing->candidate_count; i++) {
        is_quickest &= !takes_part(run, probe, i) || spent <= probe->parts[i].spent_seconds;
    }
    return takes_part(run, probe, candidate) &&
           (is_quickest || spent <= probe->oracle_seconds || probe->kind->is_vast ||
            isinf(run->crossing->seconds));
}

/* How many of the jobs the candidate has time for: none, or at least the essential ones. */
static size_t affordable_jobs(const struct run *run, struct candidate *candidate,
                              const struct generator *g, double longest_seconds) {
    if (isinf(run->crossing->seconds)) {
        return g->count;
    }
    const struct pace *pace = pace_of(&candidate->paces, g->op);
    const double usual = fmin(run->crossing->seconds / BATCHES_IN_A_RUN, LONGEST_BATCH_SECONDS);
    double work = 0;
    for (size_t i = 0; i < g->count; i++) {
        work += case_work(&g->cases[i]);
        const double seconds = pace_predict(pace, work);
        if (i < g->essential && seconds > longest_seconds) {
            return 0;
        }
        if (i >= g->essential && seconds > usual && work > pace_allowance(pace, usual)) {
            return i;
        }
    }
    return g->count;
}

static double longest_batch(const struct run *run, const struct probe *probe, size_t candidate) {
    const double seconds = run->crossing->seconds;
    if (probe->kind->is_vast) {
        return seconds / (6 + (double)run->crossing->candidate_count);
    }
    return fmin(probe->parts[candidate].has_run ? seconds / 16 : seconds / 2, 30);
}

/* ---- A round --------------------------------------------------------------------------------- */

/* There are thousands of unusual sizes, so each is counted with the nearest listed one above. */
static struct tally *tally_of(struct run *run, const struct probe *probe, size_t candidate,
                              cb_op op) {
    struct tallies *tallies = &run->crossing->tallies;
    const char *backend = worker_spec(run->crossing->candidates[candidate].worker);
    for (size_t i = 0; i < run->crossing->op_count; i++) {
        const cb_op listed = run->crossing->ops[i];
        if (CB_OP_ALGORITHM(listed) == CB_OP_ALGORITHM(op) && listed >= op) {
            op = listed;
            break;
        }
    }
    for (struct tally *t = tallies->items; t && t < tallies->items + tallies->count; t++) {
        if (t->op == op && t->source == probe->source && t->backend == backend) {
            return t;
        }
    }
    return tallies_add(tallies, backend, probe->source, op);
}

static void pursue_failure(struct run *run, const struct probe *probe, size_t index,
                           const struct generator *g, struct finding *finding) {
    struct crossing *c = run->crossing;
    struct candidate *candidate = &c->candidates[index];
    const uint64_t start = now_ns();
    shrink(finding, g->cases, candidate, c->oracle);
    run->shrinking_seconds += seconds_since(start);
    candidate_note(candidate, g->op, finding->ending);
    *has_failed(run, index, probe->algorithm) = finding->ending != ENDED_PRINTING;
    const struct vector_case named = {
        .name = c->on_failure(c->context, candidate, probe->kind->name, finding)};
    tally_fail(&c->tallies, tally_of(run, probe, index, g->op), &named, finding->why);
}

static void run_on(struct run *run, struct probe *probe, size_t index, const struct generator *g,
                   struct finding finding) {
    struct candidate *candidate = &run->crossing->candidates[index];
    struct part *part = &probe->parts[index];
    struct ruling *rulings;
    const double before = candidate->spent_seconds;
    const bool failed = finding_try(&finding, candidate, &rulings);
    part->spent_seconds += candidate->spent_seconds - before;
    part->has_run = finding.ending != ENDED_INTERRUPTED && (!probe->kind->is_vast || probe->round);
    struct tally *tally = tally_of(run, probe, index, g->op);
    for (size_t i = 0; i < finding.count && !failed && finding.ending == ENDED_WELL; i++) {
        if (rulings[i].judgement == JUDGED_PASSED) {
            tally->passed++;
        } else {
            tally_skip(&run->crossing->tallies, tally, rulings[i].why);
        }
    }
    if (failed) {
        part->has_run = true;
        pursue_failure(run, probe, index, g, &finding);
    }
    arena_free(&finding.arena);
}

static bool run_round(struct run *run, struct probe *probe, cb_error *error) {
    struct crossing *c = run->crossing;
    const double start = elapsed(run);
    struct generator g;
    start_batch(c, probe, &g);
    size_t *counts = arena_alloc(&g.arena, c->candidate_count, sizeof *counts), most = 0;
    for (size_t i = 0; i < c->candidate_count; i++) {
        if (!has_turn(run, probe, i) || candidate_skip_reason(&c->candidates[i], g.op)) {
            continue;
        }
        if (g.count == 0) {
            probe->kind->generate(&g);
        }
        const size_t own =
            affordable_jobs(run, &c->candidates[i], &g, longest_batch(run, probe, i));
        const size_t oracles = affordable_jobs(run, c->oracle, &g, INFINITY);
        counts[i] = own < oracles ? own : oracles;
        probe->parts[i].was_too_slow |= counts[i] == 0;
        most = counts[i] > most ? counts[i] : most;
    }
    const struct vector_case *const *cases =
        most ? with_outputs(c->oracle, g.cases, most, &g.arena, error) : NULL;
    probe->oracle_seconds += elapsed(run) - start;
    for (size_t i = 0; cases && i < c->candidate_count && !workers_interrupted(); i++) {
        if (counts[i] > 0) {
            run_on(run, probe, i, &g, (struct finding){.cases = cases, .count = counts[i]});
        }
    }
    generator_free(&g);
    probe->round++;
    probe->spent_seconds += elapsed(run) - start;
    return cases || most == 0 || workers_interrupted();
}

/* ---- The run --------------------------------------------------------------------------------- */

static bool is_live(const struct run *run, const struct probe *probe) {
    bool live = false;
    for (size_t i = 0; i < run->crossing->candidate_count; i++) {
        live |= takes_part(run, probe, i);
    }
    return live && probe->round < (probe->kind->is_vast ? 2 : run->crossing->rounds);
}

/* Every kind has its first round, whatever the time. A vast one waits until speeds are known. */
static struct probe *choose_probe(const struct run *run) {
    const double fraction = elapsed(run) / run->crossing->seconds;
    struct probe *chosen = NULL, *vast = NULL;
    for (struct probe *p = run->probes; p && p < run->probes + run->probe_count; p++) {
        if (!is_live(run, p)) {
            continue;
        }
        if (p->kind->is_vast) {
            vast = vast ? vast : p;
        } else if (p->round == 0) {
            return p;
        } else if (!chosen || p->spent_seconds / p->kind->share <
                                  chosen->spent_seconds / chosen->kind->share) {
            chosen = p;
        }
    }
    return fraction >= 1 ? NULL : vast && (fraction > 0.5 || !chosen) ? vast : chosen;
}

/* A kind that a backend never ran is a skip. */
static void count_omissions(struct run *run) {
    struct crossing *c = run->crossing;
    for (const struct probe *p = run->probes; p && p < run->probes + run->probe_count; p++) {
        size_t first = 0;
        while (CB_OP_ALGORITHM(c->ops[first]) != p->algorithm) {
            first++;
        }
        for (size_t i = 0; i < c->candidate_count; i++) {
            if (!p->parts[i].has_run) {
                const char *spared = candidate_skip_reason(&c->candidates[i], c->ops[first]);
                tally_skip(&c->tallies, tally_of(run, p, i, c->ops[first]),
                           *has_failed(run, i, p->algorithm) ? "not run: the algorithm has failed"
                           : spared                          ? spared
                           : workers_interrupted()           ? INTERRUPTED
                           : p->kind->is_vast ? "no time for a hash of 512 MiB (see --seconds)"
                                              : TOO_SLOW);
            }
        }
    }
}

bool cross_run(struct crossing *crossing, cb_error *error) {
    struct run run = {.crossing = crossing, .start_ns = now_ns()};
    list_probes(&run);
    bool oracle_is_well = true;
    for (struct probe *probe = choose_probe(&run);
         probe && oracle_is_well && !workers_interrupted(); probe = choose_probe(&run)) {
        progress_show(fmax(elapsed(&run) / crossing->seconds,
                           (double)probe->round / (double)crossing->rounds),
                      "%s", probe->source);
        oracle_is_well = run_round(&run, probe, error);
    }
    count_omissions(&run);
    free(run.probes);
    arena_free(&run.arena);
    return oracle_is_well;
}
