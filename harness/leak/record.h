/* What an earlier run of `leak` says of a backend's declarations. */
#ifndef HARNESS_LEAK_RECORD_H
#define HARNESS_LEAK_RECORD_H

#include "harness/formats/results.h"

enum standing { TESTED, DECLARED, DISPROVED, UNDECLARED, STANDINGS };

/* Reads its result file. Complains, and is NULL, if that is none. */
json_t *leak_record_read(const char *path);

/* Warns if it is of another CPU or build than `results`. `record` may be NULL, here and below. */
void leak_record_vet(const json_t *record, const char *path, const json_t *results);

/* A capability is tested if nothing was found at each of its usual sizes. */
enum standing standing_of(const json_t *record, const char *spec, const cb_capability *capability);

#endif
