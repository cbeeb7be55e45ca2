/* Welch's t-test between two classes of times, cropped as dudect does. */
#ifndef HARNESS_LEAK_WELCH_H
#define HARNESS_LEAK_WELCH_H

#include <jansson.h>
#include <stdint.h>

#define CROPS 7
#define FEWEST_OF_A_CLASS 8

/* Nanoseconds. Zeroed at first; free `ns`. */
struct times {
    uint32_t *ns;
    size_t count;
};

void times_add(struct times *times, uint64_t ns);
void times_sort(struct times *times);

struct comparison {
    double t;          /* above 0 if the second class is the slower; 0 if either is too small */
    double difference; /* of the means, once cropped */
    double error;      /* the standard error of an estimate of a delay to every sample */
    double percentile;
};

/* All these take sorted times. A crop cuts those above a percentile of both classes down to it. */
struct comparison compare_times(const struct times *a, const struct times *b, size_t crop);

/* {"start_ns", "step_ns", "counts": [a's, b's]}, without the furthest outliers. */
json_t *times_histogram(const struct times *a, const struct times *b);

#endif
