/* Many exponentiations, of any sizes: on whichever kind of lanes is fastest, or singly. It runs on
 * any x86-64. */
#ifndef AESNI_LANES_BATCH_H
#define AESNI_LANES_BATCH_H

#include "aesni/bignum/power.h"
#include "aesni/lanes/lanes.h"

enum bn_path { BN_PATH_FASTEST, BN_PATH_LANES, BN_PATH_LIMBS, BN_PATH_SINGLE, BN_PATH_COUNT };

enum { BN_BATCH_MAX_KINDS = 3 };

/* A key's modulus, for each kind of lanes that a batch may choose. */
struct bn_batch_modulus {
    struct bn_lane_modulus by_kind[BN_BATCH_MAX_KINDS];
};

struct bn_power_job {
    const struct bn_power_key *key;
    const struct bn_batch_modulus *modulus;
    struct bn_number base;
    bn_limb *result; /* as bn_power's, but it overlaps no other job's base */
};

/* A multiplication on lanes of n limbs costs price * (n * (n + 3) + overhead). A single job's has a
 * price of 100 and no overhead. */
struct bn_batch_kind {
    const struct bn_lane_kind *kind;
    enum bn_path path;
    size_t price, overhead;
};

/* Settings and room. At 330 KiB it does not belong on a stack; only what a size needs is touched,
 * and wiped afterwards. */
struct bn_batch {
    enum bn_path path;
    size_t kind_count;
    struct bn_batch_kind kinds[BN_BATCH_MAX_KINDS];
    struct bn_lane_number value;
    struct bn_lanes lanes;
    union {
        struct bn_lane_table lanes;
        struct bn_power_table single;
    } table;
};

/* BN_PATH_LANES needs bn_widest_lanes, and BN_PATH_LIMBS needs IFMA. */
void bn_batch_init(struct bn_batch *batch, const struct x86_features *allowed, enum bn_path path);

void bn_batch_modulus_init(struct bn_batch_modulus *prepared, const struct bn_batch *batch,
                           const struct modulus *m);

/* Adds to `by_path` how many jobs took each path. It reorders them, in time quadratic in `count`.
 * With `public_exponents` its time reveals them. */
void bn_batch_run(struct bn_batch *batch, struct bn_power_job *jobs, size_t count,
                  bool public_exponents, uint64_t by_path[BN_PATH_COUNT]);

#endif
