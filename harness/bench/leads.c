#include "harness/bench/leads.h"

#include <stdlib.h>
#include <sys/param.h>

#include "harness/bench/interval.h"
#include "harness/formats/results.h"

#define RISK 0.05

/* Unlike code suffers unequally from a shared core. Ratios have been seen to move by this much. */
#define SHARED_CORE_SHIFT 1.18

double speed_of(const json_t *measurement) {
    if (strcmp(results_text(measurement, "clock"), "simulated") != 0) {
        return json_number_value(json_object_get(measurement, "ops_per_second"));
    }
    const double cycles = json_number_value(json_object_get(measurement, "cycles_per_op"));
    return cycles > 0 ? 1 / cycles : 0;
}

/* Fills `rounds`, and returns their count. With a `core`, only undisturbed pairs count. */
static size_t ratios_by_round(const struct samples *own, const struct samples *other,
                              const struct whole_core *core, double *rounds) {
    double *ratios = xcalloc(own->count + 1, sizeof *ratios);
    size_t count = 0, pairs = 0;
    for (size_t i = 0, j = 0; i < own->count; i++) {
        const struct sample *ours = &own->items[i];
        while (j + 1 < other->count && other->items[j].lap < ours->lap) {
            j++;
        }
        const struct sample *theirs = j < other->count ? &other->items[j] : NULL;
        if (theirs && theirs->lap == ours->lap && ours->seconds > 0 &&
            (!core || (whole_core_was_had(core, ours->issue_width) &&
                       whole_core_was_had(core, theirs->issue_width)))) {
            ratios[pairs++] = theirs->seconds / ours->seconds;
        }
        if (pairs > 0 && (i + 1 == own->count || ours[1].process != ours->process)) {
            rounds[count++] = quantiles_of(ratios, pairs).median;
            pairs = 0;
        }
    }
    free(ratios);
    return count;
}

static struct lead estimate(const struct samples *own, const struct samples *other,
                            const struct whole_core *core, double risk, bool sequential) {
    double *rounds = xcalloc(own->count + 1, sizeof *rounds);
    struct lead lead = {.rounds = ratios_by_round(own, other, core, rounds), .shared = !core};
    const size_t rank = interval_rank(lead.rounds, risk, sequential);
    if (rank > 0) {
        lead.ratio = quantiles_of(rounds, lead.rounds).median;
        lead.low = rounds[rank - 1];
        lead.high = rounds[lead.rounds - rank];
    }
    free(rounds);
    return lead;
}

struct lead lead_of(const struct samples *own, const struct samples *other,
                    const struct whole_core *core) {
    struct lead lead = estimate(own, other, core, RISK, false);
    if (lead.low == 0) {
        lead = estimate(own, other, NULL, RISK, false);
        lead.low /= SHARED_CORE_SHIFT;
        lead.high *= SHARED_CORE_SHIFT;
    }
    return lead;
}

struct lead lead_reversed(struct lead lead) {
    return lead.low == 0 ? lead
                         : (struct lead){1 / lead.ratio, 1 / lead.high, 1 / lead.low, lead.rounds,
                                         lead.shared};
}

void describe_lead(json_t *measurement, const json_t *rival, struct lead lead) {
    json_t *entry = json_pack("{sO sf sI}", "over", json_object_get(rival, "backend"), "ratio",
                              lead.low > 0 ? lead.ratio : speed_of(measurement) / speed_of(rival),
                              "rounds", (json_int_t)lead.rounds);
    if (lead.low > 0) {
        json_put(entry, "low", json_real(lead.low));
        json_put(entry, "high", json_real(lead.high));
        json_put(entry, "shared", json_boolean(lead.shared));
    }
    json_put(measurement, "lead", entry);
}

/* The risk is divided among the points (Bonferroni), and between each point's two estimates. */
static struct lead gate_estimate(struct gate gate, const struct samples *new,
                                 const struct samples *old, const struct whole_core *core) {
    return estimate(new, old, core, RISK / (double)(2 * MAX(gate.points, 1)), true);
}

static bool is_too_slow(struct gate gate, double ratio) {
    return ratio * (1 + gate.threshold) < 1;
}

static bool settles(struct gate gate, struct lead lead) {
    return lead.low > 0 && is_too_slow(gate, lead.low) == is_too_slow(gate, lead.high);
}

/* A shared core can hide a slowdown, so one that the undisturbed pairs suggest is never overruled
 * by a pass. */
struct lead gate_lead(struct gate gate, const struct samples *new, const struct samples *old,
                      const struct whole_core *core) {
    const struct lead whole = gate_estimate(gate, new, old, core);
    const struct lead all = gate_estimate(gate, new, old, NULL);
    const bool hidden =
        whole.low > 0 && is_too_slow(gate, whole.ratio) && !is_too_slow(gate, all.ratio);
    return settles(gate, whole) || hidden ? whole : all;
}

enum settled gate_settled(struct gate gate, const struct samples *new, const struct samples *old,
                          const struct whole_core *core) {
    const struct lead lead = gate_lead(gate, new, old, core);
    return !settles(gate, lead) ? UNSETTLED : lead.shared ? SETTLED_IF_SHARED : SETTLED;
}
