/* Eight RSA or modexp jobs at once on crypto_mb, which needs a CPU with IFMA. */
#include "adapter.h"

#include <crypto_mb/cpu_features.h>
#include <crypto_mb/exp.h>
#include <crypto_mb/rsa.h>
#include <endian.h>

#define MAX_BYTES (128 * IPP_LANE_SIZES)
#define MAX_WORDS (MAX_BYTES / 8)

/* Little-endian words, as crypto_mb reads them. */
struct ipp_lane {
    int64u n[MAX_WORDS], d[MAX_WORDS];
    int64u p[MAX_WORDS], q[MAX_WORDS], dp[MAX_WORDS], dq[MAX_WORDS], qinv[MAX_WORDS];
    uint8_t n_bytes[MAX_BYTES];
    int d_bits;
    const mbx_RSA_Method *method;
    int8u *scratch;
    int scratch_bytes;
};

bool ipp_multi_buffer_applies(void) {
    return mbx_is_crypto_mb_applicable(0) && mbx_get_algo_info(MBX_ALGO_RSA_2K);
}

static const ipp_key *key_of(const cb_task *task) {
    return task->key;
}

/* Idle lanes repeat the first task. */
struct group {
    cb_task *tasks[LANES];
    int count;
    union {
        int8u bytes[MAX_BYTES];
        int64u words[MAX_WORDS];
    } results[LANES];
};

static const cb_task *task_in_lane(const struct group *group, int lane) {
    return group->tasks[lane < group->count ? lane : 0];
}

static mbx_status run_rsa(cb_op op, struct group *group) {
    const int bits = (int)CB_OP_BITS(op);
    int8u *out[LANES];
    const int8u *in[LANES];
    const int64u *n[LANES], *p[LANES], *q[LANES], *dp[LANES], *dq[LANES], *qinv[LANES];
    for (int i = 0; i < LANES; i++) {
        const cb_task *task = task_in_lane(group, i);
        const struct ipp_lane *lane = key_of(task)->lane;
        in[i] = task->in;
        out[i] = group->results[i].bytes;
        n[i] = lane->n;
        p[i] = lane->p;
        q[i] = lane->q;
        dp[i] = lane->dp;
        dq[i] = lane->dq;
        qinv[i] = lane->qinv;
    }
    const struct ipp_lane *first = key_of(group->tasks[0])->lane;
    return CB_OP_ALGORITHM(op) == CB_RSA_PRIVATE
               ? mbx_rsa_private_crt_mb8(in, out, p, q, dp, dq, qinv, bits, first->method,
                                         first->scratch)
               : mbx_rsa_public_mb8(in, out, n, bits, first->method, first->scratch);
}

/* Turns big-endian bytes into little-endian words, or the reverse, in place. */
static void reverse(int64u *words, int count) {
    for (int low = 0, high = count - 1; low < high; low++, high--) {
        const int64u swapped = be64toh(words[low]);
        words[low] = be64toh(words[high]);
        words[high] = swapped;
    }
}

static mbx_status run_modexp(cb_op op, struct group *group) {
    const int bits = (int)CB_OP_BITS(op);
    int64u *out[LANES];
    const int64u *in[LANES], *d[LANES], *n[LANES];
    int d_bits = 0;
    for (int i = 0; i < LANES; i++) {
        const cb_task *task = task_in_lane(group, i);
        const struct ipp_lane *lane = key_of(task)->lane;
        in[i] = out[i] = memcpy(group->results[i].words, task->in, task->len);
        reverse(out[i], bits / 64);
        d[i] = lane->d;
        n[i] = lane->n;
        d_bits = lane->d_bits > d_bits ? lane->d_bits : d_bits;
    }
    const struct ipp_lane *first = key_of(group->tasks[0])->lane;
    const mbx_status status =
        mbx_exp_mb8(out, in, d, d_bits, n, bits, first->scratch, first->scratch_bytes);
    for (int i = 0; i < group->count; i++) {
        reverse(out[i], bits / 64);
    }
    return status;
}

static IppStatus run_group(cb_op op, struct group *group) {
    const mbx_status status = (CB_OP_ALGORITHM(op) == CB_MODEXP ? run_modexp : run_rsa)(op, group);
    for (int i = 0; i < group->count && status == MBX_STATUS_OK; i++) {
        cb_task *task = group->tasks[i];
        const ipp_key *key = key_of(task);
        memcpy(task->out, group->results[i].bytes, task->len);

        /* Like IPP's single calls, crypto_mb gives n for a power that is a multiple of n. */
        if (!key->shows_faults && memcmp(task->out, key->lane->n_bytes, task->len) == 0) {
            memset(task->out, 0, task->len);
        }
    }
    cb_wipe(group->results, sizeof group->results);
    return status == MBX_STATUS_OK ? ippStsNoErr : ippStsErr;
}

struct trial {
    cb_op op;
    struct group group;
};

static bool trial_turn(void *context, int in_lanes) {
    struct trial *trial = context;
    return (in_lanes ? run_group(trial->op, &trial->group)
                     : ipp_run_public_key(trial->group.tasks[0])) == ippStsNoErr;
}

static IppStatus measure_break_even(cb_op op, cb_task sample, int64_t *jobs) {
    uint8_t discarded[MAX_BYTES];
    sample.out = discarded;
    *jobs = ipp_break_even(trial_turn, &(struct trial){op, {.tasks = {&sample}, .count = 1}});
    cb_wipe(discarded, sizeof discarded);
    return *jobs ? ippStsNoErr : ippStsErr;
}

static IppStatus choose_lanes(ipp_lane_policy *policy, cb_op op, const struct group *group,
                              bool *in_lanes) {
    *in_lanes = policy->always;
    for (int i = 0; i < group->count; i++) {
        *in_lanes |= !key_of(group->tasks[i])->context;
    }
    if (*in_lanes || group->count == 1) {
        return ippStsNoErr;
    }
    int64_t *break_even =
        &policy->break_even[CB_OP_ALGORITHM(op) - CB_RSA_PRIVATE][CB_OP_BITS(op) / 1024 - 1];
    if (*break_even == 0) {
        IPP_TRY(measure_break_even(op, *group->tasks[0], break_even));
    }
    *in_lanes = group->count >= *break_even;
    return ippStsNoErr;
}

static IppStatus run_the_faster_way(ipp_lane_policy *policy, cb_op op, struct group *group,
                                    uint64_t *jobs_in_lanes) {
    bool in_lanes = false;
    IPP_TRY(choose_lanes(policy, op, group, &in_lanes));
    if (in_lanes) {
        *jobs_in_lanes += (uint64_t)group->count;
        return run_group(op, group);
    }
    for (int i = 0; i < group->count; i++) {
        IPP_TRY(ipp_run_public_key(group->tasks[i]));
    }
    return ippStsNoErr;
}

IppStatus ipp_run_multi_buffer(ipp_lane_policy *policy, const cb_work *work) {
    struct group group;
    group.count = 0;
    uint64_t jobs_in_lanes = 0;
    for (uint64_t i = 0; i < work->count; i++) {
        cb_task *task = &work->tasks[i];
        if (key_of(task)->lane) {
            group.tasks[group.count++] = task;
        } else {
            IPP_TRY(ipp_run_public_key(task));
        }
        if (group.count == LANES || (i + 1 == work->count && group.count > 0)) {
            IPP_TRY(run_the_faster_way(policy, work->op, &group, &jobs_in_lanes));
            group.count = 0;
        }
    }
    cb_report_add(work->report, "multi_buffer_jobs", jobs_in_lanes, work->count);
    return ippStsNoErr;
}

static bool fits_a_lane(cb_op op, const cb_key_material *material) {
    static const enum MBX_ALGO rsa[IPP_LANE_SIZES] = {MBX_ALGO_RSA_1K, MBX_ALGO_RSA_2K,
                                                      MBX_ALGO_RSA_3K, MBX_ALGO_RSA_4K};
    const int bits = (int)CB_OP_BITS(op);
    if (bits % 1024 != 0 || bits > 8 * MAX_BYTES) {
        return false;
    }
    if (CB_OP_ALGORITHM(op) == CB_MODEXP) {
        return mbx_get_algo_info(MBX_ALGO_EXP);
    }
    const bool has_shape =
        CB_OP_ALGORITHM(op) == CB_RSA_PRIVATE
            ? ipp_bit_length(material->p) == bits / 2 && ipp_bit_length(material->q) == bits / 2
            : material->e.len == 3 && memcmp(material->e.data, "\x01\x00\x01", 3) == 0;
    return has_shape && mbx_get_algo_info(rsa[bits / 1024 - 1]);
}

/* Modexp's exponent may have any number of leading zero bytes. */
static void set_words(int64u *words, cb_bytes number) {
    for (uint64_t i = 0; i < number.len && i < MAX_BYTES; i++) {
        words[i / 8] |= (int64u)number.data[number.len - 1 - i] << (8 * (i % 8));
    }
}

/* For some moduli with long runs of ones, crypto_mb is wrong on every input, as if it had a wrong
 * constant for Montgomery form. So each key must first raise 1 to its power and give 1. */
static bool passes_trial(ipp_key *key, cb_op op) {
    const uint64_t len = CB_OP_BITS(op) / 8;
    uint8_t one[MAX_BYTES] = {0}, power[MAX_BYTES];
    one[len - 1] = 1;
    cb_task task = {.key = key, .in = one, .out = power, .len = len};
    struct group group = {.tasks = {&task}, .count = 1};
    const bool passes = run_group(op, &group) == ippStsNoErr && memcmp(power, one, len) == 0;
    cb_wipe(power, sizeof power); /* a wrong half of the CRT would reveal a prime */
    return passes;
}

IppStatus ipp_prepare_lane(ipp_key *key, cb_op op, const cb_key_material *material) {
    if (!fits_a_lane(op, material)) {
        return ippStsNoErr;
    }
    struct ipp_lane *lane = ipp_allocate(key, sizeof *lane);
    if (!lane) {
        return ippStsNoMemErr;
    }
    const int bits = (int)CB_OP_BITS(op);
    set_words(lane->n, material->n);
    memcpy(lane->n_bytes, material->n.data, material->n.len);
    if (CB_OP_ALGORITHM(op) == CB_MODEXP) {
        set_words(lane->d, material->d);
        lane->d_bits = ipp_bit_length(material->d);
    } else if (CB_OP_ALGORITHM(op) == CB_RSA_PUBLIC) {
        lane->method = mbx_RSA_pub65537_Method(bits);
    } else {
        set_words(lane->p, material->p);
        set_words(lane->q, material->q);
        set_words(lane->dp, material->dp);
        set_words(lane->dq, material->dq);
        set_words(lane->qinv, material->qinv);
        lane->method = mbx_RSA_private_crt_Method(bits);
    }
    if (CB_OP_ALGORITHM(op) != CB_MODEXP && !lane->method) {
        return ippStsNoErr;
    }
    lane->scratch_bytes =
        lane->method ? mbx_RSA_Method_BufSize(lane->method) : mbx_exp_BufferSize(bits);
    lane->scratch = ipp_allocate(key, lane->scratch_bytes);
    if (!lane->scratch) {
        return ippStsNoMemErr;
    }
    key->lane = lane;
    if (!key->shows_faults && !passes_trial(key, op)) {
        key->lane = NULL;
    }
    return ippStsNoErr;
}
