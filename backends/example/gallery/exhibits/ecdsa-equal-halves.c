/* ECDSA verification adds u1 G and u2 Q by the formula for a chord. If they are equal, that gives a
 * denominator of 0, which it takes for the point at infinity. */
#include <openssl/ec.h>
#include <openssl/obj_mac.h>

#include "backends/example/gallery/exhibit.h"

enum { R_AT = 65, DIGEST_AT = 129 };

/* u1 is e/s and u2 is r/s, so the halves are equal if eG is rQ. */
static bool halves_are_equal(const cb_task *task) {
    const int digest_len = task->len - DIGEST_AT < 32 ? (int)task->len - DIGEST_AT : 32;
    BIGNUM *e = BN_bin2bn(task->in + DIGEST_AT, digest_len, NULL);
    BIGNUM *r = BN_bin2bn(task->in + R_AT, 32, NULL);
    EC_GROUP *curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
    EC_POINT *q = EC_POINT_new(curve), *difference = EC_POINT_new(curve);
    EC_POINT_oct2point(curve, q, task->in, R_AT, NULL);
    EC_POINT_invert(curve, q, NULL);
    EC_POINT_mul(curve, difference, e, q, r, NULL);
    const bool equal = EC_POINT_is_at_infinity(curve, difference);
    EC_POINT_free(difference);
    EC_POINT_free(q);
    EC_GROUP_free(curve);
    BN_free(r);
    BN_free(e);
    return equal;
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (is(op, CB_ECDSA_P256_VERIFY) && task->status == CB_OK && halves_are_equal(task)) {
            task->status = CB_AUTH_FAILED;
        }
    }
}
