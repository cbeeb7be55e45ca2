/* A chain of digests hashes its last three, and a chain of blocks feeds its output back. */
#include <sys/param.h>

#include "harness/util/time.h"
#include "harness/worker/server/requests.h"
#include "harness/worker/server/streams.h"

struct chain {
    uint8_t *in;
    cb_bytes last[3]; /* outputs, the newest last. They start as the seed, or as the IV. */
    uint8_t *outputs; /* room for those */
};

/* The last three digests in a row, cut or padded with zeros to the job's length. */
static void join_digests(const struct chain *chain, uint64_t len) {
    memset(chain->in, 0, len);
    for (uint64_t i = 0, at = 0; i < 3 && at < len; at += chain->last[i++].len) {
        memcpy(chain->in + at, chain->last[i].data, MIN(chain->last[i].len, len - at));
    }
}

static void start(struct chain *chain, bool of_digests, cb_job *job, struct arena *arena) {
    const uint64_t chained_len = ((const struct job *)job->user)->chained_len;
    const cb_bytes first =
        of_digests ? (cb_bytes){job->in, job->in_len} : (cb_bytes){job->iv, job->iv_len};
    chain->last[0] = chain->last[1] = chain->last[2] = first;
    chain->outputs = arena_alloc(arena, 3, job->out_len);
    chain->in = arena_copy(arena, job->in, job->in_len);
    if (of_digests) {
        job->in_len = chained_len ? chained_len : 3 * first.len;
        chain->in = arena_alloc(arena, job->in_len, 1);
        join_digests(chain, job->in_len);
    } else if (job->iv_len) {
        job->iv = job->next_iv = arena_copy(arena, job->iv, job->iv_len);
    }
    job->in = chain->in;
}

static void advance(struct chain *chain, bool of_digests, const cb_job *job, uint32_t round) {
    chain->last[0] = chain->last[1];
    chain->last[1] = chain->last[2];
    chain->last[2] = (cb_bytes){
        memcpy(chain->outputs + round % 3 * job->out_len, job->out, job->out_len), job->out_len};
    if (of_digests) {
        join_digests(chain, job->in_len);
    } else { /* a mode with an IV takes the output before the last */
        const cb_bytes next = chain->last[job->iv_len ? 1 : 2];
        memcpy(chain->in, next.data, MIN(next.len, job->in_len));
    }
}

cb_status monte_carlo_run(cb_backend *backend, cb_batch *batch, uint32_t rounds, cb_bytes *previous,
                          struct arena *arena, cb_error *error) {
    const bool of_digests = cb_op_output_length(batch->op, 0) > 0;
    struct chain *chains = arena_alloc(arena, batch->count, sizeof *chains);
    for (uint64_t i = 0; i < batch->count; i++) {
        start(&chains[i], of_digests, &batch->jobs[i], arena);
    }
    uint64_t last_notice = now_ns();
    cb_status status = CB_OK;
    for (uint32_t round = 0; round < rounds && status == CB_OK; round++) {
        status = cb_run(backend, batch, error);
        for (uint64_t i = 0; i < batch->count; i++) {
            batch->jobs[i].status = status; /* one failure leaves every chain unfinished */
            advance(&chains[i], of_digests, &batch->jobs[i], round);
            previous[i] = chains[i].last[1];
        }
        if (seconds_since(last_notice) > 0.1) {
            notice_send(MESSAGE_STILL_WORKING, "");
            last_notice = now_ns();
        }
    }
    return status;
}
