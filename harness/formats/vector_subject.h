/* What a vector file is about, as far as its header, its name or the user's --op can tell. */
#ifndef HARNESS_FORMATS_VECTOR_SUBJECT_H
#define HARNESS_FORMATS_VECTOR_SUBJECT_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

/* A zeroed subject is unknown. What is learnt first stands. */
struct subject {
    uint32_t mode;          /* an AES algorithm, in its encrypting direction */
    uint32_t hash;          /* CB_SHA1 or CB_SHA256 */
    const char *other_hash; /* the reason to skip hashes and MACs, if it names another hash */
    const char *other;      /* the reason to skip everything, if it names another algorithm */
    bool monte_carlo;
};

void subject_learn_from_words(struct subject *subject, const char *text);

/* Learns a mode or a hash if these operations leave only one. */
void subject_learn_from_ops(struct subject *subject, const cb_op *ops, uint64_t count);

#endif
