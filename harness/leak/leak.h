/* The three ways to look for a dependence of a backend's time on its secrets. */
#ifndef HARNESS_LEAK_LEAK_H
#define HARNESS_LEAK_LEAK_H

#include "harness/formats/results.h"
#include "harness/ops/secrets.h"

/* In order, so that the greatest of several is the verdict on them all. */
enum leak_verdict { NOT_TESTED, NONE_FOUND, LEAK_FOUND };

extern const char *const leak_verdict_names[], *const leak_method_names[LEAK_METHODS];

/* One operation of one backend. */
struct leak_subject {
    struct worker *worker, *oracle;
    cb_op op;
    uint64_t seed;
    double seconds; /* for timing */
    bool thorough;  /* under Valgrind */
};

/* What one method made of it. Zeroed at first. */
struct outcome {
    enum leak_verdict verdict;
    bool backend_failed; /* it crashed or hung */
    json_t *entry;       /* as in the result file's `methods` */
};

/* A backend's worker under Valgrind. The launch is that of its ordinary worker. */
struct memcheck;
struct memcheck *memcheck_new(const struct launch *launch, const char *spec);
void memcheck_free(struct memcheck *memcheck);

struct outcome test_under_valgrind(const struct leak_subject *subject, struct memcheck *memcheck);
struct outcome test_timing(const struct leak_subject *subject);
struct outcome test_counts(const struct leak_subject *subject);

/* ---- For the methods */

__attribute__((format(printf, 2, 3))) struct outcome conclude(enum leak_verdict verdict,
                                                              const char *format, ...);

bool compares_tag(const struct leak_subject *subject);
void subject_start(const struct leak_subject *subject, struct generator *g);

/* False, with the reason in `outcome`, unless the backend ran the request. */
bool leak_ask(struct worker *worker, const struct leak_request *request, struct leak_result *result,
              struct outcome *outcome);

/* A backend that compares tags gets one more class: see classes_start. */
#define CLASS_NEAR_TAG SECRET_CLASSES

/* Jobs that share all that is public. */
struct classes {
    struct generator g;
    struct job base;
    size_t count;
};

extern const char *const class_names[];

/* False, with the reason in `outcome`, if there is no valid job. Free `g` in either case. */
bool classes_start(struct classes *classes, const struct leak_subject *subject, size_t len,
                   struct outcome *outcome);
struct job class_job(struct classes *classes, size_t class);

/* Adds what the classes cannot vary to an outcome that found nothing. */
struct outcome note_held(const struct leak_subject *subject, struct outcome outcome);

#endif
