#include "aesni/lanes/batch.h"

enum { SINGLE_PRICE = 100 };

static void offer(struct bn_batch *batch, const struct x86_features *allowed,
                  struct bn_batch_kind kind) {
    if (batch->path == BN_PATH_FASTEST || batch->path == kind.path) {
        if (!bn_has_mulx(allowed)) {
            kind.price = kind.price * 2 / 3; /* the single jobs are slower */
        }
        batch->kinds[batch->kind_count++] = kind;
    }
}

/* IFMA's prices were measured on Zen 4. FMA's price on AMD is from Zen 3, which has separate units
 * for addition and multiplication. For other makers it is an estimate, for two units that do both.
 */
void bn_batch_init(struct bn_batch *batch, const struct x86_features *allowed, enum bn_path path) {
    const struct bn_lane_kind *widest = bn_widest_lanes(allowed);
    batch->path = path;
    batch->kind_count = 0;
    if (widest == &bn_ifma_lanes) {
        offer(batch, allowed, (struct bn_batch_kind){widest, BN_PATH_LANES, 105, 10});
        offer(batch, allowed, (struct bn_batch_kind){&bn_ifma_limbs_x2, BN_PATH_LIMBS, 47, 70});
        offer(batch, allowed, (struct bn_batch_kind){&bn_ifma_limbs_x1, BN_PATH_LIMBS, 23, 240});
    } else if (widest) {
        __builtin_cpu_init();
        const size_t price = __builtin_cpu_is("amd") ? 100 : 160;
        offer(batch, allowed, (struct bn_batch_kind){widest, BN_PATH_LANES, price, 30});
    }
}

void bn_batch_modulus_init(struct bn_batch_modulus *prepared, const struct bn_batch *batch,
                           const struct modulus *m) {
    for (size_t i = 0; i < batch->kind_count; i++) {
        bn_lane_modulus_init(&prepared->by_kind[i], batch->kinds[i].kind, m, m->bytes);
    }
}

static const struct bn_lane_size *size_of(const struct bn_power_job *job, size_t kind) {
    return job->modulus->by_kind[kind].size;
}

static bool goes_before(const struct bn_power_job *a, const struct bn_power_job *b) {
    if (size_of(a, 0) != size_of(b, 0)) {
        return (uintptr_t)size_of(a, 0) < (uintptr_t)size_of(b, 0);
    }
    return a->key->exponent_bits > b->key->exponent_bits;
}

/* Brings equal sizes together, with the longest exponents first. Unlike qsort it takes no memory,
 * and one pass if all jobs are alike. */
static void sort_jobs(struct bn_power_job *jobs, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const struct bn_power_job job = jobs[i];
        size_t at = i;
        for (; at > 0 && goes_before(&job, &jobs[at - 1]); at--) {
            jobs[at] = jobs[at - 1];
        }
        jobs[at] = job;
    }
}

/* Jobs that share the lanes of one kind. */
struct group {
    size_t kind, length, exponent_bits;
    size_t cost, cost_singly;
};

static size_t products(size_t limbs) {
    return limbs * (limbs + 3);
}

/* As many of the first jobs as fit. */
static struct group group_for(const struct bn_batch *batch, size_t kind,
                              const struct bn_power_job *jobs, size_t count) {
    const struct bn_batch_kind *offered = &batch->kinds[kind];
    const struct bn_lane_size *size = size_of(jobs, kind);
    struct group group = {.kind = kind};
    if (!size) {
        return group;
    }
    while (group.length < offered->kind->lanes && group.length < count &&
           size_of(&jobs[group.length], kind) == size) {
        const struct bn_power_key *key = jobs[group.length++].key;
        group.cost_singly +=
            SINGLE_PRICE * products(key->modulus.kernels.limbs) * key->exponent_bits;
        if (key->exponent_bits > group.exponent_bits) {
            group.exponent_bits = key->exponent_bits;
        }
    }
    group.cost = offered->price * (products(size->limbs) + offered->overhead) * group.exponent_bits;
    return group;
}

/* The group that saves the greatest share of its jobs' time; or none, of length 0. */
static struct group best_group(const struct bn_batch *batch, const struct bn_power_job *jobs,
                               size_t count) {
    struct group best = {.cost = 1, .cost_singly = batch->path == BN_PATH_FASTEST};
    for (size_t kind = 0; kind < batch->kind_count; kind++) {
        const struct group group = group_for(batch, kind, jobs, count);
        if ((bn_double_limb)group.cost * best.cost_singly <
            (bn_double_limb)best.cost * group.cost_singly) {
            best = group;
        }
    }
    return best;
}

static void run_on_lanes(struct bn_batch *batch, const struct bn_power_job *jobs,
                         const struct group *group, bool public_exponents) {
    const struct bn_lane_modulus *moduli[BN_MAX_LANES];
    struct bn_number bases[BN_MAX_LANES];
    struct bn_number exponents[BN_MAX_LANES];
    bn_limb *results[BN_MAX_LANES];
    size_t result_limbs[BN_MAX_LANES];
    for (size_t lane = 0; lane < group->length; lane++) {
        const struct bn_power_job *job = &jobs[lane];
        moduli[lane] = &job->modulus->by_kind[group->kind];
        bases[lane] = job->base;
        exponents[lane] = bn_key_exponent(job->key);
        results[lane] = job->result;
        result_limbs[lane] = job->key->modulus.kernels.limbs;
    }
    struct bn_lanes *lanes = &batch->lanes;
    bn_lane_word *value = batch->value.words;
    bn_lanes_begin(lanes, moduli, group->length);
    bn_lanes_load(lanes, value, bases);
    (public_exponents ? bn_lanes_power_public : bn_lanes_power)(
        lanes, value, value, exponents, group->exponent_bits, &batch->table.lanes);
    bn_lanes_store(lanes, results, result_limbs, value);
    bn_wipe(value, lanes->words);
    bn_lanes_end(lanes);
}

static void run_singly(struct bn_batch *batch, const struct bn_power_job *job,
                       bool public_exponent) {
    if (public_exponent) {
        bn_power_public(job->result, job->base.limbs, job->base.count, job->key);
    } else {
        bn_power(job->result, job->base.limbs, job->base.count, job->key, &batch->table.single);
    }
}

void bn_batch_run(struct bn_batch *batch, struct bn_power_job *jobs, size_t count,
                  bool public_exponents, uint64_t by_path[BN_PATH_COUNT]) {
    if (batch->kind_count > 0) {
        sort_jobs(jobs, count);
    }
    for (size_t done = 0; done < count;) {
        const struct group group = best_group(batch, jobs + done, count - done);
        if (group.length > 0) {
            run_on_lanes(batch, jobs + done, &group, public_exponents);
            by_path[batch->kinds[group.kind].path] += group.length;
            done += group.length;
        } else {
            run_singly(batch, &jobs[done++], public_exponents);
            by_path[BN_PATH_SINGLE]++;
        }
    }
}
