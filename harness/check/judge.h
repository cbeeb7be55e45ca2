/* Holds what came out against what a case expects. */
#ifndef HARNESS_CHECK_JUDGE_H
#define HARNESS_CHECK_JUDGE_H

#include "harness/check/execute.h"

enum judgement { JUDGED_SKIPPED, JUDGED_PASSED, JUDGED_FAILED };

/* Unless the case passed, `why` says what was wrong or why it was skipped. */
enum judgement judge(const struct vector_case *judged, const struct outcome *outcomes, size_t count,
                     cb_error *why);

#endif
