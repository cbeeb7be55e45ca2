/* Jobs for `leak`: valid ones that differ in nothing but their secrets. */
#ifndef HARNESS_OPS_SECRETS_H
#define HARNESS_OPS_SECRETS_H

#include "harness/ops/families.h"

#define LEAK_EXAMPLES                                                                              \
    "  cipherbed leak --backend ./mine.so --op 'aes-128-*' --seconds 60\n"                         \
    "  cipherbed leak --backend aesni:isa=sse --op x25519 --method valgrind\n"

enum secret_class {
    SECRETS_RANDOM,
    SECRETS_FIXED,
    SECRETS_ZERO, /* or as near to that as is valid, and so for the ones */
    SECRETS_ONES,
    SECRETS_SPARSE, /* a bit in sixteen is set */
    SECRETS_SHORT,  /* the more significant half is zero */
    SECRET_CLASSES
};

/* Whether a job or its key has any secret input. */
bool has_secrets(cb_op op);

/* What the flag CB_FIELD_SECRET cannot say of an operation. */
struct secrecy {
    uint32_t algorithm;
    /* These bytes of the first field are the same in every class. If they are secret all the same,
     * or the key is, `held` says so and why. */
    uint64_t kept_offset, kept_len;
    bool keeps_key;
    const char *held;
    bool is_little_endian;
    /* Something public that is worked out from the secrets, so that code may branch on it. Unless
     * it `is_long`, that takes only a few branches. */
    const char *derived;
    bool is_long;
    /* Makes a secret of the right length valid; NULL if any is. */
    void (*mend)(uint8_t *secret, size_t len, const struct job *job);
};

struct secrecy secrecy_of(cb_op op);

/* Adds typical jobs that succeed, each with a key of its own unless keys are slow to find. The
 * oracle is asked only if their inputs depend on one another; a tag does only if `needs_tags`. */
bool add_valid_jobs(struct generator *g, struct worker *oracle, size_t count, size_t len,
                    bool needs_tags, cb_error *error);

/* `base` with other secrets. */
struct job with_secrets(struct generator *g, const struct job *base, enum secret_class class);

#endif
