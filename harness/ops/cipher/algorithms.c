/* AES in ECB, CBC and CTR. The library works out the IV that continues a stream. */
#include "harness/ops/algorithm.h"

#define BLOCK 16

/* The next IV is found before the job runs, since that may overwrite the input. */
static cb_status find_next_iv(struct op_batch *batch, const cb_job *job, cb_task *task,
                              cb_error *error) {
    uint8_t (*next_ivs)[BLOCK] = batch_scratch(batch, batch->batch->count * BLOCK);
    if (!next_ivs) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    uint8_t *next = memcpy(next_ivs[task - batch->work.tasks], job->iv, BLOCK);
    if (CB_OP_ALGORITHM(batch->work.op) == CB_AES_CTR) {
        uint64_t carry = (job->in_len + BLOCK - 1) / BLOCK;
        for (size_t i = BLOCK; i-- > 0; carry >>= 8) {
            carry += next[i];
            next[i] = (uint8_t)carry;
        }
    } else if (CB_OP_ALGORITHM(batch->work.op) == CB_AES_CBC_DEC && job->in_len) {
        memcpy(next, job->in + job->in_len - BLOCK, BLOCK);
    }
    return CB_OK;
}

static cb_status give_next_iv(struct op_batch *batch, cb_job *job, const cb_task *task) {
    const uint8_t (*next_ivs)[BLOCK] = batch->scratch;
    const bool from_output = CB_OP_ALGORITHM(batch->work.op) == CB_AES_CBC_ENC && job->in_len;
    memcpy(job->next_iv,
           from_output ? job->out + job->in_len - BLOCK : next_ivs[task - batch->work.tasks],
           BLOCK);
    return CB_OK;
}

static const struct steps chaining = {.load = find_next_iv, .unload = give_next_iv};

#define AES(id, suffix) id, "aes-", suffix, &aes_sizes, .key = {SECRET_KEY(EXACTLY(OP_BYTES))}
#define WITH_IV(step)                                                                              \
    .fields = {MESSAGE(step), OUTPUT_LIKE_INPUT, IV_FIELD(EXACTLY(BLOCK))}, .chaining = &chaining

const struct algorithm cipher_algorithms[] = {
    {AES(CB_AES_ECB_ENC, "-ecb-enc"), .fields = {MESSAGE(BLOCK), OUTPUT_LIKE_INPUT}},
    {AES(CB_AES_ECB_DEC, "-ecb-dec"), .fields = {MESSAGE(BLOCK), OUTPUT_LIKE_INPUT}},
    {AES(CB_AES_CBC_ENC, "-cbc-enc"), WITH_IV(BLOCK)},
    {AES(CB_AES_CBC_DEC, "-cbc-dec"), WITH_IV(BLOCK)},
    {AES(CB_AES_CTR, "-ctr"), WITH_IV(1)},
    {0},
};
