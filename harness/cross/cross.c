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
    bool (*has_failed)[MAX_ALGORITHMS]; /* for each candidate, by the place of its pace */
    uint64_t start_ns;
    double shrinking_seconds;
    struct arena arena;
};

static double elapsed(const struct run *run) {
    return seconds_since(run->start_ns) - run->shrinking_seconds;
}

static bool *has_failed(const struct run *run, size_t candidate, uint32_t algorithm) {
    struct paces *paces = &run->crossing->candidates[candidate].paces;
    return &run->has_failed[candidate][pace_of(paces, CB_OP(algorithm, 0)) - paces->items];
}

/* ---- Probes and their drafts ----------------------------------------------------------------- */

static bool is_first_of_algorithm(const cb_op *ops, size_t index) {
    size_t first = 0;
    while (CB_OP_ALGORITHM(ops[first]) != CB_OP_ALGORITHM(ops[index])) {
        first++;
    }
    return first == index;
}

static void list_probes(struct run *run) {
    struct crossing *c = run->crossing;
    for (const struct kind *kind = kinds; kind < kinds + kind_count; kind++) {
        for (size_t i = 0; i < c->op_count && c->admits_kind(c->context, kind->name); i++) {
            if (is_first_of_algorithm(c->ops, i) && kind->suits(algorithm_of(c->ops[i]))) {
                run->probes = grow(run->probes, run->probe_count, sizeof *run->probes);
                run->probes[run->probe_count++] = (struct probe){
                    .kind = kind,
                    .algorithm = CB_OP_ALGORITHM(c->ops[i]),
                    .source = arena_printf(&c->tallies.arena, "cross: %s", kind->name),
                    .parts = arena_alloc(&run->arena, c->candidate_count, sizeof(struct part))};
            }
        }
    }
}

static uint32_t draw_modulus_bits(struct draft *draft, const struct probe *probe) {
    static const uint32_t usual[] = {512, 512, 768, 1024, 1024, 1024, 1024, 1536, 2048, 2048, 2048};
    if (draft->round < 3) {
        return 1024;
    }
    if (probe->algorithm == CB_MODEXP && probe->kind->any_size && draft_one_in(draft, 4)) {
        return (uint32_t)draft_between(draft, 1, CB_MIN_RSA_BITS);
    }
    if (draft_one_in(draft, 4)) {
        return (uint32_t)draft_between(draft, CB_MIN_RSA_BITS, 1300);
    }
    if (draft->round > 12 && draft_one_in(draft, 12)) {
        return draft_one_in(draft, 2) ? 3072 : 4096;
    }
    return DRAFT_PICK(draft, usual);
}

static cb_op draw_op(const struct crossing *c, struct draft *draft, const struct probe *probe) {
    const bool is_number = op_has_modulus(CB_OP(probe->algorithm, 0));
    cb_op op = CB_OP(probe->algorithm, is_number ? draw_modulus_bits(draft, probe) : 0);
    if (is_number && c->admits_op(c->context, op)) {
        return op;
    }
    for (size_t i = 0, seen = 0; i < c->op_count; i++) {
        if (CB_OP_ALGORITHM(c->ops[i]) == probe->algorithm && draft_one_in(draft, ++seen)) {
            op = c->ops[i];
        }
    }
    return op;
}

/* A batch depends on the seed, the kind, the algorithm and the round, and on nothing else. */
static struct draft start_draft(const struct crossing *c, const struct probe *probe) {
    struct draft draft = {.round = probe->round, .prng = {c->seed}, .essential = 1};
    const uint64_t identity[] = {(uint64_t)(probe->kind - kinds), probe->algorithm, probe->round};
    for (size_t i = 0; i < COUNT_OF(identity); i++) {
        draft.prng.state = prng_next(&draft.prng) ^ identity[i];
    }
    draft.op = draw_op(c, &draft, probe);
    return draft;
}

/* ---- Who runs what --------------------------------------------------------------------------- */

static bool takes_part(const struct run *run, const struct probe *probe, size_t candidate) {
    const struct crossing *c = run->crossing;
    for (size_t i = 0; i < c->op_count && !*has_failed(run, candidate, probe->algorithm); i++) {
        if (CB_OP_ALGORITHM(c->ops[i]) == probe->algorithm &&
            !candidate_spares(&c->candidates[candidate], c->ops[i])) {
            return !(probe->kind->is_vast && probe->parts[candidate].was_too_slow);
        }
    }
    return false;
}

/* A slow backend sits rounds out, so that it costs no more than the oracle or the quickest does. */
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
                              const struct draft *draft, double longest_seconds) {
    if (isinf(run->crossing->seconds)) {
        return draft->count;
    }
    const struct pace *pace = pace_of(&candidate->paces, draft->op);
    const double usual = fmin(run->crossing->seconds / BATCHES_IN_A_RUN, LONGEST_BATCH_SECONDS);
    double work = 0;
    for (size_t i = 0; i < draft->count; i++) {
        work += case_work(&draft->jobs[i]);
        const double seconds = pace_predict(pace, work);
        if (i < draft->essential && seconds > longest_seconds) {
            return 0;
        }
        if (i >= draft->essential && seconds > usual && work > pace_allowance(pace, usual)) {
            return i;
        }
    }
    return draft->count;
}

static double longest_batch(const struct run *run, const struct probe *probe, size_t candidate) {
    const double seconds = run->crossing->seconds;
    if (probe->kind->is_vast) {
        return seconds / (6 + (double)run->crossing->candidate_count);
    }
    return fmin(probe->parts[candidate].has_run ? seconds / 16 : seconds / 2, 30);
}

/* ---- A round --------------------------------------------------------------------------------- */

/* Odd sizes of modulus are legion, so they are counted with the nearest listed one above. */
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
                           const struct draft *draft, struct finding *finding) {
    struct crossing *c = run->crossing;
    struct candidate *candidate = &c->candidates[index];
    const uint64_t start = now_ns();
    shrink(finding, draft->jobs, candidate, c->oracle);
    run->shrinking_seconds += seconds_since(start);
    candidate_note(candidate, draft->op, finding->ending);
    *has_failed(run, index, probe->algorithm) = finding->ending != ENDED_CHATTERING;
    const struct vector_case named = {
        .name = c->on_failure(c->context, candidate, probe->kind->name, finding)};
    tally_fail(&c->tallies, tally_of(run, probe, index, draft->op), &named, finding->why);
}

static void run_on(struct run *run, struct probe *probe, size_t index, const struct draft *draft,
                   struct finding finding) {
    struct candidate *candidate = &run->crossing->candidates[index];
    struct part *part = &probe->parts[index];
    struct ruling *rulings;
    const double before = candidate->spent_seconds;
    const bool failed = finding_try(&finding, candidate, &rulings);
    part->spent_seconds += candidate->spent_seconds - before;
    part->has_run = finding.ending != ENDED_INTERRUPTED && (!probe->kind->is_vast || probe->round);
    struct tally *tally = tally_of(run, probe, index, draft->op);
    for (size_t i = 0; i < finding.count && !failed && finding.ending == ENDED_WELL; i++) {
        if (rulings[i].judgement == JUDGED_PASSED) {
            tally->passed++;
        } else {
            tally_skip(&run->crossing->tallies, tally, rulings[i].why);
        }
    }
    if (failed) {
        part->has_run = true;
        pursue_failure(run, probe, index, draft, &finding);
    }
    arena_free(&finding.arena);
}

static bool run_round(struct run *run, struct probe *probe, cb_error *error) {
    struct crossing *c = run->crossing;
    const double start = elapsed(run);
    struct draft draft = start_draft(c, probe);
    size_t *counts = arena_alloc(&draft.arena, c->candidate_count, sizeof *counts), most = 0;
    for (size_t i = 0; i < c->candidate_count; i++) {
        if (!has_turn(run, probe, i) || candidate_spares(&c->candidates[i], draft.op)) {
            continue;
        }
        if (draft.count == 0) {
            probe->kind->invent(&draft);
        }
        const size_t own =
            affordable_jobs(run, &c->candidates[i], &draft, longest_batch(run, probe, i));
        const size_t oracles = affordable_jobs(run, c->oracle, &draft, INFINITY);
        counts[i] = own < oracles ? own : oracles;
        probe->parts[i].was_too_slow |= counts[i] == 0;
        most = counts[i] > most ? counts[i] : most;
    }
    const struct vector_case *const *cases =
        most ? draft_settle(c->oracle, draft.jobs, most, &draft.arena, error) : NULL;
    probe->oracle_seconds += elapsed(run) - start;
    for (size_t i = 0; cases && i < c->candidate_count && !workers_interrupted(); i++) {
        if (counts[i] > 0) {
            run_on(run, probe, i, &draft, (struct finding){.cases = cases, .count = counts[i]});
        }
    }
    draft_free(&draft);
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
                const char *spared = candidate_spares(&c->candidates[i], c->ops[first]);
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
    run.has_failed = arena_alloc(&run.arena, crossing->candidate_count, sizeof *run.has_failed);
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
