/* The counts that a check ends with, and their forms for a person and for the result file. */
#ifndef HARNESS_CHECK_TALLY_H
#define HARNESS_CHECK_TALLY_H

#include <jansson.h>
#include <stdio.h>

#include "harness/formats/vector_case.h"

#define FAILURES_KEPT 5
#define NOT_SAMPLED "not in the sample (see --full)"

struct skip_count {
    const char *reason;
    uint64_t count;
    bool out_of_scope; /* for any backend */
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

/* How much of what a backend supports it had time for. */
struct coverage {
    const char *backend;
    uint64_t cases, cases_reached, groups, groups_reached, ops, ops_reached;
};

/* A zeroed list is empty. */
struct tallies {
    struct tally *items;
    size_t count;
    struct coverage *coverages;
    size_t coverage_count;
    struct arena arena;
};

/* The tally may move at the next call. The strings must outlive the list. */
struct tally *tallies_add(struct tallies *tallies, const char *backend, const char *source,
                          cb_op op);
void tallies_free(struct tallies *tallies);

void tallies_add_coverage(struct tallies *tallies, struct coverage coverage);

void tally_out_of_scope(struct tallies *tallies, struct tally *tally, const char *reason);
void tally_skip(struct tallies *tallies, struct tally *tally, const char *reason);
void tally_fail(struct tallies *tallies, struct tally *tally, const struct vector_case *failed,
                const char *message);

/* The counts of one backend, or with NULL of all. Its `skips` are not filled in. */
struct tally tallies_total(const struct tallies *tallies, const char *backend);

/* A row for each backend. */
void tallies_print_counts(const struct tallies *tallies, const char *const *backends, size_t count,
                          FILE *stream);

/* The counts, then what is out of scope, any samples, and the first failures. */
void tallies_print(const struct tallies *tallies, const char *const *backends, size_t count,
                   FILE *stream);

/* Adds to the `checks` and `samples` of a result file. */
void tallies_to_json(const struct tallies *tallies, json_t *results);

#endif
