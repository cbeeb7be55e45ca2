#include "harness/worker/server/monte_carlo.h"

#include <string.h>

#include "harness/core/ops.h"
#include "harness/util/time.h"
#include "harness/worker/server/notice.h"

#define MAX_DIGEST_BYTES 32

struct chain {
    cb_bytes parts[3]; /* SHA: the last three digests, which start as the seed */
    uint8_t digests[3][MAX_DIGEST_BYTES];
    uint8_t iv[BLOCK_BYTES];
    uint8_t last[BLOCK_BYTES]; /* AES: the output of the last round; before CBC's first, the IV */
    uint8_t *in;
};

static bool is_hash(cb_op op) {
    return op == CB_OP(CB_SHA1, 0) || op == CB_OP(CB_SHA256, 0);
}

bool monte_carlo_fits(const struct run_request *request) {
    const uint32_t algorithm = CB_OP_ALGORITHM(request->op);
    bool fits = !request->fenced && request->rounds <= MONTE_CARLO_ROUNDS;
    for (uint64_t i = 0; i < request->job_count; i++) {
        const struct job_request *job = &request->jobs[i];
        fits &= !job->in_place && !job->repeat_to && job->chained_len <= MAX_CHAINED_BYTES &&
                (is_hash(request->op) ||
                 (algorithm >= CB_AES_ECB_ENC && algorithm <= CB_AES_CBC_DEC &&
                  job->in.len == BLOCK_BYTES && (job->iv.len == 0 || job->iv.len == BLOCK_BYTES)));
    }
    return fits;
}

/* The three parts in a row, cut or padded with zeros to the job's length. */
static void join_parts(const struct chain *chain, uint64_t len) {
    memset(chain->in, 0, len);
    for (uint64_t i = 0, at = 0; i < 3 && at < len; at += chain->parts[i++].len) {
        const cb_bytes part = chain->parts[i];
        memcpy(chain->in + at, part.data, part.len < len - at ? part.len : len - at);
    }
}

static void start(struct chain *chain, cb_op op, cb_job *job, struct arena *arena) {
    const struct job_request *request = job->user;
    if (is_hash(op)) {
        job->in_len = request->chained_len ? request->chained_len : 3 * request->in.len;
        chain->in = arena_alloc(arena, job->in_len, 1);
        chain->parts[0] = chain->parts[1] = chain->parts[2] = request->in;
        join_parts(chain, job->in_len);
    } else {
        chain->in = arena_copy(arena, job->in, BLOCK_BYTES);
        memcpy(chain->last, job->iv, job->iv_len);
        job->iv = memcpy(chain->iv, job->iv, job->iv_len);
    }
    job->in = chain->in;
}

static void advance(struct chain *chain, cb_op op, const cb_job *job, uint32_t round) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    if (is_hash(op)) {
        chain->parts[0] = chain->parts[1];
        chain->parts[1] = chain->parts[2];
        chain->parts[2] =
            (cb_bytes){memcpy(chain->digests[round % 3], job->out, job->out_len), job->out_len};
        join_parts(chain, job->in_len);
        return;
    }
    if (algorithm == CB_AES_CBC_ENC || algorithm == CB_AES_CBC_DEC) {
        memcpy(chain->iv, algorithm == CB_AES_CBC_ENC ? job->out : chain->in, BLOCK_BYTES);
        memcpy(chain->in, chain->last, BLOCK_BYTES);
    } else {
        memcpy(chain->in, job->out, BLOCK_BYTES);
    }
    memcpy(job->tag, chain->last, BLOCK_BYTES);
    memcpy(chain->last, job->out, BLOCK_BYTES);
}

cb_status monte_carlo_run(cb_backend *backend, const struct run_request *request, cb_batch *batch,
                          struct arena *arena, cb_error *error) {
    struct chain *chains = arena_alloc(arena, batch->count, sizeof *chains);
    for (uint64_t i = 0; i < batch->count; i++) {
        start(&chains[i], request->op, &batch->jobs[i], arena);
    }
    uint64_t last_heard = now_ns();
    for (uint32_t round = 0; round < request->rounds; round++) {
        const cb_status status = cb_run(backend, batch, error);
        if (status != CB_OK) { /* the other chains are unfinished, so they share its fate */
            for (uint64_t i = 0; i < batch->count; i++) {
                batch->jobs[i].status = status;
            }
            return status;
        }
        for (uint64_t i = 0; i < batch->count; i++) {
            advance(&chains[i], request->op, &batch->jobs[i], round);
        }
        if (seconds_since(last_heard) > 0.1) {
            notice_send(MESSAGE_STILL_WORKING, "");
            last_heard = now_ns();
        }
    }
    return CB_OK;
}
