/* The batch sizes between which an operation goes to the device. docs/hybrid.md has the format. */
#ifndef BACKENDS_HYBRID_TUNING_H
#define BACKENDS_HYBRID_TUNING_H

#include <cipherbed/backend.h>
#include <jansson.h>

struct thresholds {
    uint64_t min, max;
};

struct tuning {
    json_t *file;             /* or NULL */
    struct thresholds forced; /* by options, for every operation; 0 where not */
};

/* Reads the options min, max and tuning. Free the result even after a failure. */
cb_status tuning_load(struct tuning *tuning, const cb_option *options, uint64_t option_count,
                      cb_error *error);
void tuning_free(struct tuning *tuning);

/* The backend that the file was made for, as "cpu" or "device"; or NULL. */
const char *tuning_backend(const struct tuning *tuning, const char *role);

struct thresholds tuning_thresholds(const struct tuning *tuning, cb_op op);

#endif
