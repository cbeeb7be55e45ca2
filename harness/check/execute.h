/* Runs cases on a worker and says what came out. It never looks at what was expected. */
#ifndef HARNESS_CHECK_EXECUTE_H
#define HARNESS_CHECK_EXECUTE_H

#include "harness/formats/vector_case.h"
#include "harness/worker/client.h"

/* Decryption's padding is off; a verification's `out` is the raw block. */
struct outcome {
    cb_status status;
    const char *message;
    cb_bytes out, tag;
    const char *trespass; /* empty unless it wrote outside its output */
    bool in_place;
};

/* A case has one outcome, or two if it ran both apart and in place. They live for the call. */
typedef void outcome_receiver(void *context, const struct vector_case *executed,
                              const struct outcome *outcomes, size_t count);

/* How many of the cases, from the first, make one batch: at least one. */
size_t execute_batch_length(const struct vector_case *const *cases, size_t count);

/* Runs one batch. `receive` hears nothing unless the worker survives, and then `error` is empty
 * unless the backend printed to standard output. */
enum worker_outcome execute_batch(struct worker *worker, const struct vector_case *const *cases,
                                  size_t count, outcome_receiver *receive, void *context,
                                  cb_error *error);

/* The block that a signature of the message encodes; empty if the modulus is too short for one. */
cb_bytes signature_block(struct arena *arena, const struct vector_case *signing, cb_bytes message);

#endif
