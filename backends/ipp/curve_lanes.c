/* Eight X25519, P-256 or ECDSA jobs at once on crypto_mb. X25519 needs AVX-512 IFMA, and IPP has it
 * nowhere else. P-256 needs that or AVX-IFMA.
 *
 * A lane of P-256 refuses some valid jobs as if they were invalid: a digest of 0 or past the order,
 * a verifier's point with x = 0, and some sums of equal halves. So each job that a lane refuses
 * goes to the single calls. */
#include "curves.h"

#include <crypto_mb/cpu_features.h>
#include <crypto_mb/ec_nistp256.h>
#include <crypto_mb/x25519.h>

typedef struct lane {
    curve_number scalar, x, y;
    uint8_t digest[CURVE_BYTES];
    uint8_t out[POINT_BYTES]; /* apart from the task's, whose input a single call may yet need */
} lane;

/* Idle lanes repeat the first task. */
typedef struct group {
    const cb_task *tasks[LANES];
    lane lanes[LANES];
} group;

/* The array of one pointer for each lane i that crypto_mb takes for each argument. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type takes none */
#define EACH(type, pointer)                                                                        \
    ((type *[LANES]){pointer(0), pointer(1), pointer(2), pointer(3), pointer(4), pointer(5),       \
                     pointer(6), pointer(7)})
/* NOLINTEND(bugprone-macro-parentheses) */
#define IN(i) (of->tasks[i]->in)
#define KEY(i) (((const curve_number *)of->tasks[i]->key)->words)
#define PEER_U(i) (IN(i) + CURVE_BYTES)
#define SIGNED_R(i) (IN(i) + POINT_BYTES)
#define SIGNED_S(i) (SIGNED_R(i) + CURVE_BYTES)
#define SCALAR(i) (of->lanes[i].scalar.words)
#define X(i) (of->lanes[i].x.words)
#define Y(i) (of->lanes[i].y.words)
#define DIGEST(i) (of->lanes[i].digest)
#define OUT(i) (of->lanes[i].out)
#define OUT_S(i) (OUT(i) + CURVE_BYTES)

static mbx_status x25519_base(const ipp_p256 *p256, group *of) {
    (void)p256;
    return mbx_x25519_public_key_mb8(EACH(int8u, OUT), EACH(const int8u, IN));
}

static mbx_status x25519(const ipp_p256 *p256, group *of) {
    (void)p256;
    return mbx_x25519_mb8(EACH(int8u, OUT), EACH(const int8u, IN), EACH(const int8u, PEER_U));
}

/* Reversing the bytes undoes itself, so reading serves for writing. */
static void write_number(uint8_t *bytes, const curve_number *number) {
    curve_number reversed;
    read_curve_number(&reversed, (const uint8_t *)number->words);
    memcpy(bytes, reversed.words, CURVE_BYTES);
}

static void read_point(lane *to, const uint8_t *encoded) {
    read_curve_number(&to->x, encoded + 1);
    read_curve_number(&to->y, encoded + 1 + CURVE_BYTES);
}

static mbx_status p256_base(const ipp_p256 *p256, group *of) {
    (void)p256;
    for (int i = 0; i < LANES; i++) {
        read_curve_number(&of->lanes[i].scalar, IN(i));
    }
    const mbx_status status = mbx_nistp256_ecpublic_key_mb8(EACH(int64u, X), EACH(int64u, Y), NULL,
                                                            EACH(const int64u, SCALAR), NULL);
    for (lane *each = of->lanes; each < of->lanes + LANES; each++) {
        each->out[0] = UNCOMPRESSED_POINT;
        write_number(each->out + 1, &each->x);
        write_number(each->out + 1 + CURVE_BYTES, &each->y);
    }
    return status;
}

/* No coordinate past p starts with less. Few below it start so, and the single calls take those. */
static bool may_be_past_p(const uint8_t *coordinate) {
    return memcmp(coordinate, "\xff\xff\xff\xff", 4) == 0;
}

/* crypto_mb checks that the point is on the curve modulo p, but not that it is reduced. */
static mbx_status p256_ecdh(const ipp_p256 *p256, group *of) {
    (void)p256;
    mbx_status refused = MBX_STATUS_OK;
    for (int i = 0; i < LANES; i++) {
        const uint8_t *point = IN(i) + CURVE_BYTES;
        read_curve_number(&of->lanes[i].scalar, IN(i));
        read_point(&of->lanes[i], point);
        if (may_be_past_p(point + 1) || may_be_past_p(point + 1 + CURVE_BYTES)) {
            refused |= lane_status(i, MBX_STATUS_MISMATCH_PARAM_ERR);
        }
    }
    return refused | mbx_nistp256_ecdh_mb8(EACH(int8u, OUT), EACH(const int64u, SCALAR),
                                           EACH(const int64u, X), EACH(const int64u, Y), NULL,
                                           NULL);
}

static mbx_status sign(const ipp_p256 *p256, group *of) {
    (void)p256;
    for (int i = 0; i < LANES; i++) {
        fit_digest(DIGEST(i), IN(i), of->tasks[i]->len);
        read_curve_number(&of->lanes[i].scalar, of->tasks[i]->iv);
    }
    mbx_status status =
        mbx_nistp256_ecdsa_sign_mb8(EACH(int8u, OUT), EACH(int8u, OUT_S), EACH(const int8u, DIGEST),
                                    EACH(const int64u, SCALAR), EACH(const int64u, KEY), NULL);
    for (int i = 0; i < LANES; i++) { /* it can let an s of 0 through, as 0 or as n */
        if (memcmp(OUT_S(i), "\0\0\0\0", 4) == 0 || may_be_past_p(OUT_S(i))) {
            status |= lane_status(i, MBX_STATUS_MISMATCH_PARAM_ERR);
        }
    }
    return status;
}

/* Here crypto_mb does not check that the point is on the curve, so IPP does. */
static mbx_status verify(const ipp_p256 *p256, group *of) {
    mbx_status refused = MBX_STATUS_OK;
    for (int i = 0; i < LANES; i++) {
        fit_digest(DIGEST(i), IN(i) + DIGEST_OFFSET, of->tasks[i]->len - DIGEST_OFFSET);
        read_point(&of->lanes[i], IN(i));
        if (!ipp_p256_read_point(p256, IN(i))) {
            refused |= lane_status(i, MBX_STATUS_SIGNATURE_ERR);
        }
    }
    return refused |
           mbx_nistp256_ecdsa_verify_mb8(EACH(const int8u, SIGNED_R), EACH(const int8u, SIGNED_S),
                                         EACH(const int8u, DIGEST), EACH(const int64u, X),
                                         EACH(const int64u, Y), NULL, NULL);
}

/* ---- Driving them ---------------------------------------------------------------------------- */

/* The detail of a row. */
typedef struct curve_algorithm {
    mbx_status (*in_lanes)(const ipp_p256 *p256, group *of);
    size_t out_len;
    IppStatus (*alone)(const ipp_p256 *p256, cb_task *task); /* NULL for X25519 */
    int timing;                                              /* its place in break_even */
} curve_algorithm;

/* crypto_mb's X25519 goes wrong for many a u just below p or p / 2. Each has a long run of ones,
 * which one random u in 2^27 has. Those from p up are right. */
static bool upsets_x25519(const uint8_t *u) {
    bool from_p_up = u[0] >= 0xed && (u[CURVE_BYTES - 1] | 0x80) == 0xff;
    for (int i = 1; i < CURVE_BYTES - 1; i++) {
        from_p_up &= u[i] == 0xff;
    }
    return !from_p_up && memmem(u, CURVE_BYTES, "\xff\xff\xff\xff", 4);
}

static IppStatus finish_lane(const row_call *call, cb_task *task, const lane *from,
                             mbx_status status) {
    const curve_algorithm *algorithm = call->detail;
    const ipp_curves *curves = call->context;
    if (algorithm->in_lanes == x25519 && !curves->shows_faults &&
        upsets_x25519(task->in + CURVE_BYTES)) {
        task->status = cb_fail(call->error, CB_UNSUPPORTED,
                               "IPP gives wrong answers for some u with a long run of ones");
    } else if (status == MBX_STATUS_OK) {
        memcpy(task->out, from->out, algorithm->out_len);
        task->status = CB_OK;
    } else if (algorithm->alone) {
        return algorithm->alone(&curves->p256, task);
    } else if (status == MBX_STATUS_LOW_ORDER_ERR) {
        task->status = CB_REJECTED;
    } else {
        return ippStsErr;
    }
    return ippStsNoErr;
}

static IppStatus run_in_lanes(const row_call *call, cb_task *tasks, int count) {
    const curve_algorithm *algorithm = call->detail;
    group jobs = {0};
    for (int i = 0; i < LANES; i++) {
        jobs.tasks[i] = &tasks[i < count ? i : 0];
    }
    const mbx_status statuses =
        algorithm->in_lanes(&((const ipp_curves *)call->context)->p256, &jobs);
    IppStatus status = ippStsNoErr;
    for (int i = 0; i < count && status == ippStsNoErr; i++) {
        status = finish_lane(call, &tasks[i], &jobs.lanes[i], MBX_GET_STS(statuses, i));
    }
    cb_wipe(&jobs, sizeof jobs);
    return status;
}

static IppStatus run_alone(const row_call *call, cb_task *tasks, int count) {
    const curve_algorithm *algorithm = call->detail;
    for (int i = 0; i < count; i++) {
        IPP_TRY(algorithm->alone(&((const ipp_curves *)call->context)->p256, &tasks[i]));
    }
    return ippStsNoErr;
}

struct trial {
    const row_call *call;
    const cb_task *sample;
};

/* A job that fails may end early, so it is no sample. */
static bool trial_turn(void *context, int in_lanes) {
    const struct trial *trial = context;
    uint8_t discarded[POINT_BYTES];
    cb_task task = *trial->sample;
    task.out = discarded;
    const IppStatus status = (in_lanes ? run_in_lanes : run_alone)(trial->call, &task, 1);
    cb_wipe(discarded, sizeof discarded);
    return status == ippStsNoErr && task.status == CB_OK;
}

static bool lanes_pay(const row_call *call, const cb_task *tasks, int count) {
    ipp_curves *curves = call->context;
    const curve_algorithm *algorithm = call->detail;
    if (!algorithm->alone || curves->always_in_lanes) {
        return true;
    }
    if (!curves->p256_in_lanes) {
        return false;
    }
    int64_t *break_even = &curves->break_even[algorithm->timing];
    if (*break_even == 0) {
        *break_even = ipp_break_even(trial_turn, &(struct trial){call, tasks});
    }
    return count >= *break_even;
}

static cb_status run(const row_call *call, cb_work *work) {
    uint64_t jobs_in_lanes = 0;
    IppStatus status = ippStsNoErr;
    for (uint64_t done = 0; done < work->count && status == ippStsNoErr; done += LANES) {
        cb_task *tasks = work->tasks + done;
        const int count = work->count - done < LANES ? (int)(work->count - done) : LANES;
        const bool in_lanes = lanes_pay(call, tasks, count);
        status = (in_lanes ? run_in_lanes : run_alone)(call, tasks, count);
        jobs_in_lanes += in_lanes ? (uint64_t)count : 0;
    }
    if (jobs_in_lanes > 0 || ((const ipp_curves *)call->context)->p256_in_lanes) {
        cb_report_add(work->report, "multi_buffer_jobs", jobs_in_lanes, work->count);
    }
    return ipp_outcome(call, status);
}

/* ---- The rows -------------------------------------------------------------------------------- */

static cb_status prepare_signing(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    read_curve_number(key, material->secret.data);
    return CB_OK;
}

static const key_type signing_key = {sizeof(curve_number), .prepare = prepare_signing};

#define ROW(algorithm, flags, key, ...)                                                            \
    {                                                                                              \
        CB_CAP_UNSIZED(algorithm, flags), key, .run = run, .detail = &(const curve_algorithm) {    \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static const row x25519_rows[] = {
    ROW(CB_X25519_BASE, CB_CAP_CONSTANT_TIME, NULL, x25519_base, CURVE_BYTES, NULL, 0),
    ROW(CB_X25519, CB_CAP_CONSTANT_TIME, NULL, x25519, CURVE_BYTES, NULL, 0),
};

/* The single calls drop a number's leading zero words, so these are not strictly constant-time. */
static const row p256_rows[] = {
    ROW(CB_P256_BASE, 0, NULL, p256_base, POINT_BYTES, ipp_p256_base, 0),
    ROW(CB_P256_ECDH, 0, NULL, p256_ecdh, CURVE_BYTES, ipp_p256_ecdh, 1),
    ROW(CB_ECDSA_P256_SIGN, 0, &signing_key, sign, SIGNATURE_BYTES, ipp_p256_sign, 2),
    ROW(CB_ECDSA_P256_VERIFY, 0, NULL, verify, 0, ipp_p256_verify, 3),
};

bool ipp_p256_has_lanes(void) {
    return mbx_is_crypto_mb_applicable(0) && mbx_get_algo_info(MBX_ALGO_EC_NIST_P256);
}

IppStatus ipp_add_curve_rows(row_table *table, ipp_curves *curves, ipp_key *memory) {
    if (mbx_is_crypto_mb_applicable(0) && mbx_get_algo_info(MBX_ALGO_X25519)) {
        rows_add(table, curves, x25519_rows, CB_COUNT(x25519_rows));
    }
    rows_add(table, curves, p256_rows, CB_COUNT(p256_rows));
    return ipp_p256_start(&curves->p256, memory);
}
