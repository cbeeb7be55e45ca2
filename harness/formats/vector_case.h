/* A test case, whatever file it came from: a job and what must come of it. */
#ifndef HARNESS_FORMATS_VECTOR_CASE_H
#define HARNESS_FORMATS_VECTOR_CASE_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>
#include <stddef.h>

#include "harness/core/ops.h"
#include "harness/worker/messages.h"

#define MAX_BATCH_CASES 2048
#define MONTE_CARLO_CHECKPOINTS 100

#define NOT_WHOLE_BYTES "a length is not whole bytes"
#define MALFORMED "malformed, as the note on its line says"
#define NEVER_REACHES "lengths that the library refuses before any backend sees them"
#define MAX_NOTES 10 /* for a file */
#define NO_ANSWERS "a request, with no answers to check (see `cipherbed answer`)"

/* What is done around the operation to get from `in` to `out`. */
enum procedure {
    PROCEDURE_JOB,           /* nothing */
    PROCEDURE_MONTE_CARLO,   /* one checkpoint of AESAVS or SHAVS: 1,000 chained jobs */
    PROCEDURE_PKCS1_DECRYPT, /* a ciphertext gives a message */
    PROCEDURE_PKCS1_SIGN,    /* a message gives a signature */
    PROCEDURE_PKCS1_VERIFY   /* a signature is of the message in `out`, or CB_AUTH_FAILED */
};

enum placement { PLACEMENT_ANY, PLACEMENT_APART, PLACEMENT_IN_PLACE };

struct vector_case {
    const char *name; /* may be NULL */
    uint32_t line;
    uint32_t group;   /* the same for the cases of one section */
    bool in_batch;    /* its group is to run as one batch, in order */
    bool continues;   /* a further checkpoint, which counts as one case with those before it */
    const char *skip; /* why the case is out of scope; if set, only `op` below may be filled in */

    cb_op op; /* 0 for an algorithm that is none of ours */
    enum procedure procedure;
    uint32_t hash;  /* of a signature: CB_SHA1 or CB_SHA256 */
    bool prehashed; /* the signed message is given as its digest */
    enum placement placement;
    struct alignment alignment;
    const cb_key_material *key; /* neighbours that share the pointer share the prepared key */
    cb_bytes in, iv, aad;
    uint64_t repeat_to, chained_len; /* as in a job_request */
    uint32_t submission;             /* likewise */
    cb_bytes tag;                    /* GCM: expected from encryption, given to decryption */

    cb_status status;    /* expected */
    cb_bytes out;        /* expected after CB_OK; an HMAC may be truncated */
    bool may_be_refused; /* a bad tag or bad padding would be a right answer too */
    bool in_doubt;       /* an odd line may have changed it, so a mismatch blames no backend */

    /* Only in a request, where `out` and GCM encryption's `tag` have just their lengths. */
    const char *answer_name; /* what the response calls the output */
    uint32_t last_line;
    bool iv_is_ours;  /* the request leaves the IV to us, so the response gives it */
    bool key_is_ours; /* likewise; `key` is NULL until one is made */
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
    size_t note_count, lost; /* in all; and the cases that are skipped as MALFORMED */
    struct arena arena;
};

/* Adds a copy of the case, unless its lengths do not fit its operation. */
bool vector_set_add(struct vector_set *set, const struct vector_case *added, cb_error *error);
void vector_set_free(struct vector_set *set);

void vector_set_note(struct vector_set *set, uint32_t line, const char *text);

/* Adds the case as a skip, with a note on the line at fault. */
void vector_set_lose(struct vector_set *set, struct vector_case lost, uint32_t line,
                     const char *cause);

/* A copy of the material that lives as long as the set. */
const cb_key_material *vector_set_key(struct vector_set *set, cb_key_material material);

/* Makes `op` the algorithm at the size of the case's modulus, or sets `skip` if there is none. */
void vector_case_size_op(struct vector_case *sized, uint32_t algorithm);

/* For a request that leaves the IV to the implementation: a fresh, random one. */
bool vector_case_choose_iv(struct vector_set *set, struct vector_case *c, uint64_t len,
                           cb_error *error);

/* The number as exactly `len` bytes, or as few as hold it if that is more. */
cb_bytes number_widened(struct arena *arena, cb_bytes number, size_t len);

/* With PKCS#7's padding, for CBC. */
cb_bytes bytes_padded(struct arena *arena, cb_bytes message);

/* The same mode of AES in the other direction. */
uint32_t aes_decrypting(uint32_t encrypting);

static inline bool is_aes_key(cb_bytes key) {
    return key.len == 16 || key.len == 24 || key.len == 32;
}

static inline bool key_is_private(const cb_key_material *key) {
    return key->d.len > 0 || (key->p.len > 0 && key->q.len > 0);
}

static inline uint64_t case_input_length(const struct vector_case *c) {
    return c->repeat_to ? c->repeat_to : c->in.len;
}

static inline bool op_is_hmac(cb_op op) {
    return CB_OP_ALGORITHM(op) == CB_HMAC_SHA1 || CB_OP_ALGORITHM(op) == CB_HMAC_SHA256;
}

static inline bool op_is_rsa(cb_op op) {
    return CB_OP_ALGORITHM(op) == CB_RSA_PRIVATE || CB_OP_ALGORITHM(op) == CB_RSA_PUBLIC;
}

static inline bool op_has_modulus(cb_op op) {
    return op_is_rsa(op) || CB_OP_ALGORITHM(op) == CB_MODEXP;
}

static inline bool op_is_gcm(cb_op op) {
    return CB_OP_ALGORITHM(op) == CB_AES_GCM_ENC || CB_OP_ALGORITHM(op) == CB_AES_GCM_DEC;
}

static inline bool op_is_sha(cb_op op) {
    return CB_OP_ALGORITHM(op) == CB_SHA1 || CB_OP_ALGORITHM(op) == CB_SHA256;
}

#endif
