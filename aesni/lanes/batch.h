/* Many exponentiations, of any sizes: four at a time on the lanes, or singly where that is faster.
 * It runs on any x86-64, and looks after the floating-point state. */
#ifndef AESNI_LANES_BATCH_H
#define AESNI_LANES_BATCH_H

#include "aesni/bignum/power.h"
#include "aesni/lanes/lanes.h"

enum bn_path { BN_PATH_FASTEST, BN_PATH_LANES, BN_PATH_SINGLE };

struct bn_power_job {
    const struct bn_power_key *key;
    const struct bn_lane_modulus *lane_modulus; /* the key's; not read on BN_PATH_SINGLE */
    struct bn_number base;
    bn_limb *result; /* as bn_power's, but it overlaps no other job's base */
};

/* Settings and room. At 270 KiB it does not belong on a stack; only what a size needs is touched,
 * and wiped afterwards. */
struct bn_batch {
    enum bn_path path;
    size_t lane_cost; /* of a product of limbs, where a single job's costs 100 */
    bn_lane_limb value[BN_LANE_MAX_LIMBS];
    struct bn_lanes lanes;
    union {
        struct bn_lane_table lanes;
        struct bn_power_table single;
    } table;
};

/* Any path but BN_PATH_SINGLE needs bn_lanes_available. */
void bn_batch_init(struct bn_batch *batch, const struct x86_features *allowed, enum bn_path path);

/* Returns how many jobs ran on the lanes. It reorders them, in time quadratic in `count`.
 * With `public_exponents` its time reveals them. */
size_t bn_batch_run(struct bn_batch *batch, struct bn_power_job *jobs, size_t count,
                    bool public_exponents);

#endif
