/* Poly1305 keeps its accumulator below 2^130, and never subtracts 2^130 - 5 from it at the end. */
#include <openssl/bn.h>

#include "backends/example/gallery/chacha.h"

struct poly1305 {
    BN_CTX *pool;
    BIGNUM *r, *h, *spare;
};

static void absorb(const struct poly1305 *state, const uint8_t *data, size_t len) {
    for (size_t at = 0; at < len; at += 16) {
        uint8_t block[17] = {[16] = 1};
        memcpy(block, data + at, len - at < 16 ? len - at : 16);
        BN_add(state->h, state->h, BN_lebin2bn(block, sizeof block, state->spare));
        BN_mul(state->h, state->h, state->r, state->pool);
        while (BN_num_bits(state->h) > 130) { /* 2^130 is 5 */
            BN_rshift(state->spare, state->h, 130);
            BN_mul_word(state->spare, 5);
            BN_mask_bits(state->h, 130);
            BN_add(state->h, state->h, state->spare);
        }
    }
}

static void authenticate(cb_task *task) {
    uint8_t key[CHACHA_BLOCK], lengths[16];
    chacha_block(task, 0, key);
    for (int i = 0; i < 16; i++) {
        key[i] &= i % 4 == 3 ? 0x0f : i % 4 == 0 && i > 0 ? 0xfc : 0xff;
        lengths[i] = (uint8_t)((i < 8 ? task->aad_len : task->len) >> 8 * (i % 8));
    }
    BN_CTX *pool = BN_CTX_new();
    BN_CTX_start(pool);
    const struct poly1305 state = {pool, BN_CTX_get(pool), BN_CTX_get(pool), BN_CTX_get(pool)};
    BN_lebin2bn(key, 16, state.r);
    absorb(&state, task->aad, task->aad_len);
    absorb(&state, task->out, task->len);
    absorb(&state, lengths, sizeof lengths);
    BN_add(state.h, state.h, BN_lebin2bn(key + 16, 16, state.spare));
    BN_mask_bits(state.h, 128);
    BN_bn2lebinpad(state.h, task->tag, sizeof task->tag);
    BN_CTX_end(pool);
    BN_CTX_free(pool);
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (is(op, CB_CHACHA20_POLY1305_ENC)) {
            authenticate(task);
        }
    }
}
