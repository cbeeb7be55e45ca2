/* A test case, whatever file it came from: a job and what must come of it. */
#ifndef HARNESS_FORMATS_VECTOR_CASE_H
#define HARNESS_FORMATS_VECTOR_CASE_H

#include "harness/job/job.h"

#define MAX_BATCH_CASES 2048
#define MONTE_CARLO_CHECKPOINTS 100
#define MAX_NOTES 10 /* for a file */

/* Takes the padding off a job's output, or refuses it. `message` has as much room as `block`. */
typedef cb_status output_decoder(const uint8_t *block, uint64_t block_len, uint8_t *message,
                                 uint64_t *message_len);

struct vector_case;
typedef void value_writer(void *destination, const char *name, cb_bytes bytes);

/* What the response to a request says of a case. */
struct question {
    const char *names[CB_MAX_FIELDS]; /* of the fields that it gives */
    const char *key_name;             /* in a Monte Carlo checkpoint */
    /* CAVP's lines for the two verdicts, or NULL. ACVP states a pass only if there is the first. */
    const char *accepted, *refused;
    bool is_verdict;           /* the job is refused unless its output is the case's */
    const char *group_repeats; /* a member that ACVP's response copies from the prompt's group */
    /* Writes what is not a whole field, after those that are. */
    void (*write)(value_writer *write, void *destination, const struct vector_case *c,
                  const struct job *done, struct arena *arena);
    const void *detail; /* for that */
    /* Makes the key, if the request leaves that to us; and writes its public parts in ACVP's group.
     */
    cb_key_material (*make_key)(struct arena *arena, cb_op op);
    void (*write_key)(value_writer *write, void *destination, const cb_key_material *key,
                      struct arena *arena);
};

struct vector_case {
    const char *name; /* may be NULL */
    uint32_t line, last_line;
    uint32_t group;   /* the same for the cases of one section */
    bool in_batch;    /* its group is to run as one batch, in order */
    bool continues;   /* a further checkpoint, which counts as one case with those before it */
    const char *skip; /* why the case is out of scope; if set, only `op` below means anything */

    cb_op op; /* 0 for an algorithm that is none of ours */
    struct job job;
    bool is_placed;  /* it runs in place or apart, as the job says, and not both ways */
    bool is_chained; /* one checkpoint of a Monte Carlo test */
    output_decoder *decode;

    cb_status status;    /* expected */
    bool is_truncated;   /* only the start of the output is given */
    bool is_status_only; /* none of it is */
    bool may_be_refused; /* a bad tag or bad padding would be a right answer too */
    bool in_doubt;       /* an odd line may have changed it, so a mismatch blames no backend */
    const struct question *question; /* only in a request */
};

struct note {
    uint32_t line;
    const char *text;
};

/* A zeroed set is empty. The arena holds all that the cases point to. */
struct vector_set {
    struct vector_case *cases;
    size_t count;
    bool is_request; /* set before reading: the answers are wanted, not given */
    struct note notes[MAX_NOTES], first_loss;
    size_t note_count, lost; /* in all; and the cases that are skipped as malformed */
    struct arena arena;
};

struct answer {
    bool is_given;                 /* otherwise the response leaves the case out */
    bool is_refusal;               /* a bad tag or signature, or an input out of range */
    struct job job;                /* with its outputs */
    const struct job *checkpoints; /* MONTE_CARLO_CHECKPOINTS of them, or NULL */
};

#endif
