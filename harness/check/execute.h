/* Runs cases on a worker, and holds what came out against what they expect. */
#ifndef HARNESS_CHECK_EXECUTE_H
#define HARNESS_CHECK_EXECUTE_H

#include "harness/formats/vector_case.h"
#include "harness/worker/client.h"

/* Hears of a case's result, already decoded; or of two, if it ran apart and then in place. They
 * live for the call. */
typedef void result_receiver(void *context, const struct vector_case *executed,
                             const struct job_result *results, size_t count);

/* Roughly proportional to the time that a case takes, among those of one algorithm. */
double case_work(const struct vector_case *c);

/* How many of the cases, from the first, make one batch: at least one. */
size_t execute_batch_length(const struct vector_case *const *cases, size_t count);

/* Runs one batch. `receive` hears nothing unless the worker survives, and then `error` is empty
 * unless the backend printed to standard output. */
enum worker_outcome execute_batch(struct worker *worker, const struct vector_case *const *cases,
                                  size_t count, result_receiver *receive, void *context,
                                  cb_error *error);

enum judgement { JUDGED_SKIPPED, JUDGED_PASSED, JUDGED_FAILED };

/* Unless the case passed, `why` says what was wrong or why it was skipped. */
enum judgement judge(const struct vector_case *judged, const struct job_result *results,
                     size_t count, cb_error *why);

#endif
