/* Key exchange on X25519 and P-256. */
#include "harness/ops/algorithm.h"
#include "harness/ops/ecdh/p256.h"

/* A peer that sends a point of small order would otherwise fix the secret (RFC 8446, 7.4.2). */
static cb_status refuse_zero(struct op_batch *batch, cb_job *job, const cb_task *task) {
    (void)batch, (void)task;
    uint64_t words[4];
    memcpy(words, job->out, sizeof words);
    bool is_zero = !(words[0] | words[1] | words[2] | words[3]);
    cb_declassify(&is_zero, sizeof is_zero);
    return is_zero ? CB_REJECTED : CB_OK;
}

static cb_status check_p256(struct op_batch *batch, const cb_job *job, cb_task *task,
                            cb_error *error) {
    (void)batch, (void)job;
    if (task->len > SCALAR_BYTES && task->in[SCALAR_BYTES] != UNCOMPRESSED) {
        return cb_fail(error, CB_REJECTED, "rejected: the point does not start with 04");
    }
    return is_p256_scalar(task->in)
               ? CB_OK
               : cb_fail(error, CB_REJECTED,
                         "rejected: the scalar is 0, or not below the order of P-256");
}

static const struct steps x25519_steps = {.unload = refuse_zero}, p256_steps = {.load = check_p256};

#define SCALAR INPUT("Scalar", "scalar", CB_FIELD_SECRET, SCALAR_BYTES)
#define SHARED_SECRET OUTPUT("Out", "output", CB_FIELD_SECRET, 32)

const struct algorithm ecdh_algorithms[] = {
    {CB_X25519_BASE, "x25519-base", .fields = {SCALAR, OUTPUT("Out", "output", 0, 32)}},
    {CB_X25519, "x25519", .fields = {SCALAR, SHARED_SECRET, INPUT("Point", "point", 0, 32)},
     .steps = &x25519_steps, .rejects = "the point has a small order, so the result is zero"},
    {CB_P256_BASE, "p256-base", .fields = {SCALAR, OUTPUT("Out", "output", 0, POINT_BYTES)},
     .steps = &p256_steps},
    {CB_P256_ECDH, "p256-ecdh",
     .fields = {SCALAR, SHARED_SECRET, INPUT("Point", "point", 0, POINT_BYTES)},
     .steps = &p256_steps, .rejects = "the point is not on P-256"},
    {0},
};
