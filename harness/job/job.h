/* A job as its operation's fields, and the one place that turns it into a cb_job. */
#ifndef HARNESS_JOB_JOB_H
#define HARNESS_JOB_JOB_H

#include "harness/job/fields.h"
#include "harness/util/memory.h"

#define MAX_OFFSET 63
#define MONTE_CARLO_ROUNDS 1000
#define MAX_CHAINED_BYTES 8192

/* Where a buffer lies between its guard pages. Zeroed, it ends at the second. */
struct alignment {
    bool from_start;
    uint32_t offset; /* after the first, up to MAX_OFFSET */
};

struct job {
    const cb_key_material *key; /* jobs that share the pointer share the prepared key */
    /* In the order of the description. One that the job writes holds what is expected, if that is
     * known. Otherwise it has no data, and a length only where the caller chooses that. */
    cb_bytes fields[CB_MAX_FIELDS];
    bool in_place;
    struct alignment alignment;
    /* Neighbours with one number are a batch. It goes to cb_run if that is 0, and otherwise to
     * cb_submit, to stay in flight while those after it start. */
    uint32_t submission;
    uint64_t repeat_to;   /* if not 0, the first field is repeated to this length */
    uint64_t chained_len; /* ACVP's alternate Monte Carlo test: the length of every message */
};

static inline cb_bytes arena_bytes(struct arena *arena, cb_bytes bytes) {
    return (cb_bytes){arena_copy(arena, bytes.data, bytes.len), bytes.len};
}

static inline cb_bytes bytes_join(struct arena *arena, cb_bytes a, cb_bytes b) {
    uint8_t *both = arena_alloc(arena, a.len + b.len, 1);
    for (uint64_t i = 0; i < a.len + b.len; i++) { /* an empty one may have no data */
        both[i] = i < a.len ? a.data[i] : b.data[i - a.len];
    }
    return (cb_bytes){both, a.len + b.len};
}

static inline bool bytes_equal(cb_bytes a, cb_bytes b) {
    return a.len == b.len && (a.len == 0 || a.data == b.data || !memcmp(a.data, b.data, a.len));
}

/* The length that a field has in the job's buffers. */
uint64_t job_length(const cb_description *d, const struct job *job, size_t field);

/* The job, less anything that it is expected to write. */
struct job job_question(const cb_description *d, struct job job);

/* Gives `len` bytes for a buffer. `own` is the job's own copy of them, or NULL; a source that
 * returns it saves a copy. A job that is in place asks for no input buffer. */
typedef uint8_t *buffer_source(void *context, uint32_t buffer, uint64_t len, const uint8_t *own);

/* All but the key and the buffers' contents. */
cb_job job_lay_out(const cb_description *d, const struct job *job, buffer_source *source,
                   void *context);

/* Copies the inputs in, and fills the outputs with bytes that cannot pass for the right ones. */
void job_fill(const cb_description *d, const struct job *job, const cb_job *built);

/* Where a field lies in the buffers of `built`. */
cb_bytes job_field(const cb_description *d, const struct job *job, const cb_job *built,
                   size_t field);

#endif
