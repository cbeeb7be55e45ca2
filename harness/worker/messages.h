/* What a client and a worker say to each other. */
#ifndef HARNESS_WORKER_MESSAGES_H
#define HARNESS_WORKER_MESSAGES_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

#include "harness/worker/wire.h"

#define NO_KEY UINT64_MAX
#define MAX_BENCH_THREADS 1024
#define MAX_OFFSET 63
#define MONTE_CARLO_ROUNDS 1000
#define MAX_CHAINED_BYTES 8192

/* A reply carries the type of its request. Notices may come before it. */
enum message_type {
    MESSAGE_STILL_WORKING = 0x100, /* a notice: the time-out starts again */
    MESSAGE_LAST_WORDS = 0x101,    /* a notice: as bare text, why the worker is about to end */
    MESSAGE_OWN_TROUBLE = 0x102,   /* the same, where the backend is not to blame */

    MESSAGE_SURVEY = 1,      /* nothing -> survey */
    MESSAGE_OPEN = 2,        /* the spec -> open_result */
    MESSAGE_RUN = 3,         /* run_request -> run_result */
    MESSAGE_BENCH_LOAD = 4,  /* bench_request -> verdict */
    MESSAGE_BENCH_SLICE = 5, /* a count of batches -> slice */
    MESSAGE_INSTRUCTIONS = 6 /* nothing -> instruction_costs */
};

struct verdict {
    cb_status status;
    bool wrong;          /* the backend claimed success, but its output is not the expected one */
    const char *message; /* empty if all is well */
    const char *fix;
};

struct survey {
    const cb_fact *machine; /* named as in a result file's `machine`, all as text */
    uint64_t machine_count;
    const char **backends;
    uint64_t backend_count;
};

struct open_result {
    struct verdict verdict;
    cb_info info;
};

/* Where a fenced buffer lies. Zeroed, it ends at a guard page. */
struct alignment {
    bool from_start;
    uint32_t offset; /* after a guard page, up to MAX_OFFSET */
};

struct job_request {
    uint64_t key; /* an index into the request's keys, or NO_KEY */
    cb_bytes in, iv, aad;
    cb_bytes tag; /* GCM: the tag to verify; to encrypt, only `len` counts and `data` may be NULL */
    bool in_place;
    struct alignment alignment;
    /* Neighbours with one number are a batch. It goes to cb_run if that is 0, and otherwise to
     * cb_submit, to stay in flight while those after it start. */
    uint32_t submission;
    uint64_t repeat_to;   /* if not 0, `in` is repeated to this length */
    uint64_t chained_len; /* ACVP's alternate Monte Carlo test: the length of every message */
};

struct run_request {
    cb_op op;
    uint64_t flags; /* of cb_batch */
    const cb_key_material *keys;
    uint64_t key_count;
    const struct job_request *jobs;
    uint64_t job_count;
    bool fenced;     /* buffers lie between guard pages, and inputs must stay as they were */
    uint32_t rounds; /* if not 0, each job starts a Monte Carlo chain of this many */
};

struct job_result {
    cb_status status;     /* the job's, or its key's if that could not be prepared */
    const char *message;  /* the cause of a failure; otherwise empty */
    cb_bytes out;         /* also after CB_AUTH_FAILED, to show that no plaintext is left */
    cb_bytes tag;         /* of GCM encryption; of an AES chain, the last output but one */
    const char *trespass; /* what a fenced job wrote outside its output; otherwise empty */
};

struct run_result {
    const struct job_result *jobs;
    uint64_t job_count;
    const char *chatter; /* a complaint, if the backend printed; otherwise empty */
};

/* The timed batch repeats the jobs of `work` until it has `batch` of them. */
struct bench_request {
    struct run_request work;
    struct run_result expected;
    /* GCM decryption in place turns its own output back into its input. With the tag that goes with
     * that second message as well, every repetition authenticates. One for each job, or none. */
    const cb_bytes *return_tags;
    uint64_t return_tag_count;
    uint64_t batch;
    uint64_t threads;
};

/* Each thread ran `batches` batches, and `wall_ns` spans them all. */
struct slice {
    struct verdict verdict;
    uint64_t batches;
    uint64_t wall_ns;
    uint64_t core_hz;     /* the core clock during the slice */
    uint64_t issue_width; /* no-ops in a thousand cycles: how much of the core the worker had */
    cb_report report;     /* the sum over one thread's batches */
};

struct instruction_cost {
    const char *name;
    uint64_t millicycles_each, latency_millicycles; /* 0 if it has no one latency */
    bool disturbed;                                 /* the core was seen to be shared */
};

struct instruction_costs {
    const struct instruction_cost *items;
    uint64_t count;
};

/* Each of these writes its message to a writing wire, and fills it in from a reading one. */
void wire_verdict(struct wire *wire, struct verdict *verdict);
void wire_survey(struct wire *wire, struct survey *survey);
void wire_open_result(struct wire *wire, struct open_result *result);
void wire_run_request(struct wire *wire, struct run_request *request);
void wire_run_result(struct wire *wire, struct run_result *result);
void wire_bench_request(struct wire *wire, struct bench_request *request);
void wire_slice(struct wire *wire, struct slice *slice);
void wire_instruction_costs(struct wire *wire, struct instruction_costs *costs);

#endif
