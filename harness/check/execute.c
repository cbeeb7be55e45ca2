#include "harness/check/execute.h"

#include <cipherbed/backend.h>
#include <openssl/sha.h>

#define BATCH_CASES 512
#define BATCH_BYTES ((uint64_t)4 << 20)
#define BATCH_EXPONENTIATIONS 512 /* at 1024 bits; their cost grows with the cube of the size */

struct batch {
    struct run_request request;
    cb_key_material *keys;
    struct job_request *jobs;
    const cb_key_material *last_key;
    struct arena arena;
};

static bool is_chained(const struct vector_case *c) {
    return c->procedure == PROCEDURE_MONTE_CARLO;
}

size_t execute_batch_length(const struct vector_case *const *cases, size_t count) {
    const cb_op op = cases[0]->op;
    size_t limit = BATCH_CASES;
    if (op_has_modulus(op)) {
        const size_t size = (CB_OP_BITS(op) + 1023) / 1024;
        limit = BATCH_EXPONENTIATIONS / (size * size * size);
        limit = limit < 4 ? 4 : limit;
    }
    uint64_t bytes = 0;
    size_t length = 0;
    for (; length < count && length < limit && bytes < BATCH_BYTES; length++) {
        const struct vector_case *c = cases[length];
        if (c->op != op || is_chained(c) != is_chained(cases[0])) {
            break;
        }
        bytes += case_input_length(c) + c->iv.len + c->aad.len + (c->key ? c->key->secret.len : 0);
    }
    return length;
}

static void batch_start(struct batch *batch, const struct vector_case *first, size_t cases) {
    *batch = (struct batch){0};
    batch->keys = arena_alloc(&batch->arena, cases, sizeof *batch->keys);
    batch->jobs = arena_alloc(&batch->arena, 2 * cases, sizeof *batch->jobs);
    /* Blinding would replace the very operands that a case was built around. */
    const uint64_t flags = CB_RSA_NO_BLINDING | CB_RSA_NO_FAULT_CHECK;
    batch->request = (struct run_request){
        .op = first->op,
        .flags = op_is_rsa(first->op) ? flags : 0,
        .keys = batch->keys,
        .jobs = batch->jobs,
        .fenced = !is_chained(first),
        .rounds = is_chained(first) ? MONTE_CARLO_ROUNDS : 0,
    };
}

static void batch_add(struct batch *batch, const struct vector_case *c, cb_bytes in,
                      bool in_place) {
    if (c->key && c->key != batch->last_key) {
        batch->last_key = c->key;
        batch->keys[batch->request.key_count++] = *c->key;
    }
    const bool makes_tag = CB_OP_ALGORITHM(c->op) == CB_AES_GCM_ENC;
    batch->jobs[batch->request.job_count++] = (struct job_request){
        .key = c->key ? batch->request.key_count - 1 : NO_KEY,
        .in = in,
        .iv = c->iv,
        .aad = c->aad,
        .tag = {makes_tag ? NULL : c->tag.data, c->tag.len},
        .in_place = in_place,
        .alignment = c->alignment,
        .submission = c->submission,
        .repeat_to = c->repeat_to,
        .chained_len = c->chained_len,
    };
}

cb_bytes signature_block(struct arena *arena, const struct vector_case *signing, cb_bytes message) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    (signing->hash == CB_SHA1 ? SHA1 : SHA256)(message.data, message.len, digest);
    const uint64_t len = cb_op_output_length(signing->op, 0);
    uint8_t *block = arena_alloc(arena, len, 1);
    const uint8_t *signed_digest = signing->prehashed ? message.data : digest;
    return (cb_bytes){block,
                      cb_pkcs1_pad_signature(signing->hash, signed_digest, block, len) ? 0 : len};
}

/* An exponentiation is too dear to do twice, so those take turns, by a rule that does not depend on
 * the batch. */
static enum placement placement_of(const struct vector_case *c) {
    if (is_chained(c) || (c->placement == PLACEMENT_ANY && c->repeat_to)) {
        return PLACEMENT_APART;
    }
    if (c->placement != PLACEMENT_ANY || !op_has_modulus(c->op)) {
        return c->placement;
    }
    return __builtin_parity(c->line) ? PLACEMENT_IN_PLACE : PLACEMENT_APART;
}

static struct outcome outcome_of(struct arena *arena, const struct vector_case *c,
                                 const struct job_result *job, bool in_place) {
    struct outcome outcome = {job->status, job->message,  job->out,
                              job->tag,    job->trespass, in_place};
    if (c->procedure == PROCEDURE_PKCS1_DECRYPT && job->status == CB_OK) {
        uint8_t *message = arena_alloc(arena, job->out.len, 1);
        outcome.status = cb_pkcs1_unpad(job->out.data, job->out.len, message, &outcome.out.len);
        outcome.out.data = message;
    }
    return outcome;
}

enum worker_outcome execute_batch(struct worker *worker, const struct vector_case *const *cases,
                                  size_t count, outcome_receiver *receive, void *context,
                                  cb_error *error) {
    struct batch batch;
    batch_start(&batch, cases[0], count);
    for (size_t i = 0; i < count; i++) {
        const struct vector_case *c = cases[i];
        const bool signs = c->procedure == PROCEDURE_PKCS1_SIGN;
        const cb_bytes in = signs ? signature_block(&batch.arena, c, c->in) : c->in;
        batch_add(&batch, c, in, placement_of(c) == PLACEMENT_IN_PLACE);
        if (placement_of(c) == PLACEMENT_ANY) {
            batch_add(&batch, c, in, true);
        }
    }
    const struct run_result *result;
    const enum worker_outcome ended = worker_run(worker, &batch.request, &result, error);
    for (size_t i = 0, job = 0; ended == WORKER_OK && i < count; i++) {
        struct outcome outcomes[2];
        const size_t runs = placement_of(cases[i]) == PLACEMENT_ANY ? 2 : 1;
        for (size_t run = 0; run < runs; run++, job++) {
            outcomes[run] =
                outcome_of(&batch.arena, cases[i], &result->jobs[job], batch.jobs[job].in_place);
        }
        receive(context, cases[i], outcomes, runs);
    }
    if (ended == WORKER_OK) {
        cb_fail(error, CB_OK, "%s", result->chatter);
    }
    arena_free(&batch.arena);
    return ended;
}
