/* What the guard keeps for one RSA key: arithmetic modulo n, and blinding factors. It knows nothing
 * of the private key. */
#ifndef HARNESS_OPS_RSA_LIBRARY_GUARD_KEY_H
#define HARNESS_OPS_RSA_LIBRARY_GUARD_KEY_H

#include "bignum/number.h"

enum { GUARD_MAX_LANES = 8, GUARD_USES_PER_DRAW = 32 };

/* r^e and 1 / r for a random r. Whoever uses them squares them for the next job, as Kocher
 * suggests, since a new r costs more than the rest of the guard. */
struct factor {
    limb *blinder, *unblinder;
    unsigned uses_left;
    uint64_t process; /* that drew r; 0 before the first draw */
};

struct guard_key {
    struct montgomery field;
    struct number e;
    size_t e_bits;
    size_t bytes, limbs;                 /* of n */
    struct factor single;                /* in Montgomery's form */
    struct factor side[GUARD_MAX_LANES]; /* plain, for jobs that run side by side */
    void *lane_modulus;                  /* guard_lanes.c makes it when first needed */
    limb storage[];
};

struct guard_key *guard_key_new(cb_bytes n, cb_bytes e);
void guard_key_free(void *state);

/* Never 0, and never the same in a process and one that descends from it. */
uint64_t process_identity(void);

/* Counts a use of one of the key's factors. It first draws a new r if the old one is used up, or
 * was drawn by another process. */
cb_status factor_take(struct guard_key *key, struct factor *factor, uint64_t process,
                      cb_error *error);

#endif
