/* The counts that a check ends with, and their forms for a person and for the result file. */
#ifndef HARNESS_CHECK_TALLY_H
#define HARNESS_CHECK_TALLY_H

#include <jansson.h>
#include <stdio.h>

#include "harness/formats/vector_case.h"

#define FAILURES_KEPT 5

struct skip_count {
    const char *reason;
    uint64_t count;
    struct skip_count *next;
};

struct failure {
    const char *name; /* of the case */
    const char *message;
};

/* One backend, one operation, one file. */
struct tally {
    const char *backend;
    const char *source;
    cb_op op; /* 0 for algorithms that are none of ours */
    uint64_t passed, failed, skipped;
    struct skip_count *skips;
    struct failure failures[FAILURES_KEPT]; /* the first */
};

/* A zeroed list is empty. */
struct tallies {
    struct tally *items;
    size_t count;
    struct arena arena;
};

/* The tally may move at the next call. The strings must outlive the list. */
struct tally *tallies_add(struct tallies *tallies, const char *backend, const char *source,
                          cb_op op);
void tallies_free(struct tallies *tallies);

void tally_skip(struct tallies *tallies, struct tally *tally, const char *reason);
void tally_fail(struct tallies *tallies, struct tally *tally, const struct vector_case *failed,
                const char *message);

/* The counts of one backend, or with NULL of all. Its `skips` are not filled in. */
struct tally tallies_total(const struct tallies *tallies, const char *backend);

/* A row for each backend, then the reasons for skips, then the first failures. */
void tallies_print(const struct tallies *tallies, const char *const *backends, size_t count,
                   FILE *stream);

/* Appends to the `checks` of a result file. */
void tallies_to_json(const struct tallies *tallies, json_t *checks);

#endif
