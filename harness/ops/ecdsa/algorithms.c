/* ECDSA on P-256. */
#include "harness/ops/ecdh/p256.h"
#include "harness/ops/ecdsa/library/nonce.h"

static cb_status check_key(cb_op op, const cb_capability *capability, cb_key_material *key,
                           struct derived_parts *derived, cb_error *error) {
    (void)op, (void)capability, (void)derived;
    return is_p256_scalar(key->secret.data)
               ? CB_OK
               : cb_fail(error, CB_BAD_KEY, "the ECDSA key is 0, or not below the order of P-256");
}

/* A backend that does nothing must not accept a signature. */
static cb_status presume_forged(struct op_batch *batch, const cb_job *job, cb_task *task,
                                cb_error *error) {
    (void)batch, (void)job;
    task->status = CB_AUTH_FAILED;
    return task->in[0] == UNCOMPRESSED
               ? CB_OK
               : cb_fail(error, CB_AUTH_FAILED,
                         "authentication failed: the point does not start with 04");
}

static const struct steps signing = {check_key, nonce_keep_key, nonce_add, .begin = nonce_draw};
static const struct steps verifying = {.load = presume_forged};

#define DIGEST_FIELD {"Digest", "digest", CB_BUFFER_IN, 0, BETWEEN(1, 64, 1, 32)}
#define SIGNATURE(direction) direction("Signature", "signature", 0, 2 * SCALAR_BYTES)

const struct algorithm ecdsa_algorithms[] = {
    {CB_ECDSA_P256_SIGN, "ecdsa-p256-sign", .key = {SECRET_KEY(EXACTLY(SCALAR_BYTES))},
     .fields = {DIGEST_FIELD,
                SIGNATURE(OUTPUT),
                {"Nonce", "nonce", CB_BUFFER_IV, CB_FIELD_SECRET | CB_FIELD_FOR_TESTS,
                 BETWEEN(0, SCALAR_BYTES, SCALAR_BYTES, SCALAR_BYTES)}},
     .steps = &signing, .batch_flags = CB_ECDSA_FIXED_NONCE,
     .rejects = "the nonce gives an r or s of 0"},
    {CB_ECDSA_P256_VERIFY, "ecdsa-p256-verify",
     .fields = {INPUT("Point", "point", 0, POINT_BYTES), SIGNATURE(INPUT), DIGEST_FIELD},
     .steps = &verifying},
    {0},
};
