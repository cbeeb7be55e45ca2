#include "aesni/lanes/batch.h"

/* Measured on Zen 3, which adds on other units than it multiplies on. The cost elsewhere is an
 * estimate for two units that do both. */
enum { LANE_COST_AMD = 100, LANE_COST_ELSEWHERE = 160 };
enum { LANE_OVERHEAD = 30 }; /* in products of limbs, for each multiplication */

void bn_batch_init(struct bn_batch *batch, const struct x86_features *allowed, enum bn_path path) {
    __builtin_cpu_init();
    batch->path = path;
    batch->lane_cost = __builtin_cpu_is("amd") ? LANE_COST_AMD : LANE_COST_ELSEWHERE;
    if (!bn_has_mulx(allowed)) {
        batch->lane_cost = batch->lane_cost * 2 / 3; /* the single jobs are slower */
    }
}

static bool goes_before(const struct bn_power_job *a, const struct bn_power_job *b) {
    if (a->lane_modulus->size != b->lane_modulus->size) {
        return a->lane_modulus->size < b->lane_modulus->size;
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

/* How many of the first jobs can share the lanes. */
static size_t group_length(const struct bn_power_job *jobs, size_t count) {
    size_t length = 1;
    while (length < BN_LANES && length < count &&
           jobs[length].lane_modulus->size == jobs[0].lane_modulus->size) {
        length++;
    }
    return length;
}

static size_t multiplication_cost(size_t limbs) {
    return limbs * (limbs + 3);
}

static bool lanes_pay(const struct bn_batch *batch, const struct bn_power_job *group,
                      size_t count) {
    size_t singly = 0;
    for (size_t i = 0; i < count; i++) {
        const struct bn_power_key *key = group[i].key;
        singly += multiplication_cost(key->modulus.kernels.limbs) * key->exponent_bits;
    }
    const size_t together =
        (multiplication_cost(group->lane_modulus->size->limbs) + LANE_OVERHEAD) *
        group->key->exponent_bits;
    return batch->lane_cost * together < 100 * singly;
}

/* A lane without a job of its own repeats the first, and is not stored. */
static void run_on_lanes(struct bn_batch *batch, const struct bn_power_job *group, size_t count,
                         bool public_exponents) {
    const struct bn_lane_modulus *moduli[BN_LANES];
    struct bn_number bases[BN_LANES];
    struct bn_number exponents[BN_LANES];
    bn_limb *results[BN_LANES];
    size_t result_limbs[BN_LANES];
    for (size_t lane = 0; lane < BN_LANES; lane++) {
        const struct bn_power_job *job = &group[lane < count ? lane : 0];
        moduli[lane] = job->lane_modulus;
        bases[lane] = job->base;
        exponents[lane] = bn_key_exponent(job->key);
        results[lane] = job->result;
        result_limbs[lane] = lane < count ? job->key->modulus.kernels.limbs : 0;
    }
    struct bn_lanes *lanes = &batch->lanes;
    const unsigned callers_state = bn_lanes_begin();
    bn_lanes_init(lanes, moduli);
    bn_lanes_load(lanes, batch->value, bases);
    (public_exponents ? bn_lanes_power_public
                      : bn_lanes_power)(lanes, batch->value, batch->value, exponents,
                                        group->key->exponent_bits, &batch->table.lanes);
    bn_lanes_store(lanes, results, result_limbs, batch->value);
    bn_lane_limbs_wipe(batch->value, lanes->size->limbs);
    bn_lanes_wipe(lanes);
    bn_lanes_end(callers_state);
}

static void run_singly(struct bn_batch *batch, const struct bn_power_job *job,
                       bool public_exponent) {
    if (public_exponent) {
        bn_power_public(job->result, job->base.limbs, job->base.count, job->key);
    } else {
        bn_power(job->result, job->base.limbs, job->base.count, job->key, &batch->table.single);
    }
}

size_t bn_batch_run(struct bn_batch *batch, struct bn_power_job *jobs, size_t count,
                    bool public_exponents) {
    if (batch->path != BN_PATH_SINGLE) {
        sort_jobs(jobs, count);
    }
    size_t on_lanes = 0;
    for (size_t done = 0; done < count;) {
        const struct bn_power_job *group = jobs + done;
        const size_t length = batch->path == BN_PATH_SINGLE ? 0 : group_length(group, count - done);
        if (length > 0 && (batch->path == BN_PATH_LANES || lanes_pay(batch, group, length))) {
            run_on_lanes(batch, group, length, public_exponents);
            on_lanes += length;
            done += length;
        } else {
            run_singly(batch, group, public_exponents);
            done++;
        }
    }
    return on_lanes;
}
