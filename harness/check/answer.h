/* Has a backend work out the answers to a request. */
#ifndef HARNESS_CHECK_ANSWER_H
#define HARNESS_CHECK_ANSWER_H

#include "harness/check/tally.h"
#include "harness/formats/response.h"
#include "harness/worker/client.h"

/* One answer for each case, in the set's arena. What is left out is counted in `tally` as skipped,
 * and what is answered as passed. NULL, naming the case, if the backend failed. */
const struct answer *answer_request(struct worker *worker, struct vector_set *set,
                                    struct tallies *tallies, struct tally *tally, cb_error *error);

#endif
