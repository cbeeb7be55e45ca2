/* P-256 by libcrypto, with which ECDH and ECDSA make their inputs and read their files. */
#ifndef HARNESS_OPS_ECDH_CURVE_H
#define HARNESS_OPS_ECDH_CURVE_H

#include "harness/ops/ecdh/p256.h"
#include "harness/ops/hash/hashes.h"
#include "harness/ops/numbers.h"

/* The fields of a shared secret's job are SCALAR, OUT and PEER. */
enum { SCALAR = IN, PEER = 2 };

const BIGNUM *curve_order(void);
const BIGNUM *curve_prime(void);

/* a G + b P, of which either term may be NULL. It has no data if P is off the curve or the sum is
 * the point at infinity. */
cb_bytes curve_sum(struct arena *arena, const BIGNUM *a, const BIGNUM *b, const cb_bytes *point);

/* The same for one term: the scalar times the point, or times G if that is NULL. */
cb_bytes curve_multiply(struct arena *arena, cb_bytes scalar, const cb_bytes *point);

/* These have no data if the point has none. */
static inline cb_bytes point_x(cb_bytes point) {
    return (cb_bytes){point.data ? point.data + 1 : NULL, point.data ? SCALAR_BYTES : 0};
}

static inline cb_bytes point_y(cb_bytes point) {
    return (cb_bytes){point.data ? point.data + 1 + SCALAR_BYTES : NULL,
                      point.data ? SCALAR_BYTES : 0};
}

cb_bytes point_of(struct arena *arena, cb_bytes x, cb_bytes y);

/* From the system's randomness, for a request that leaves the key to us. */
cb_bytes secret_scalar(struct arena *arena);

/* ---- For generated jobs */

BIGNUM *random_scalar(struct generator *g);

/* Near 0 or the order, or with a pattern that tries a window's recoding and its last addition. */
BIGNUM *edge_scalar(struct generator *g);

/* Below 2^bits, with all-ones limbs of a size that some curve code uses. */
BIGNUM *edge_limbs(struct generator *g, int bits);

/* The first point whose x is `x` or more, modulo p. */
cb_bytes point_from(struct generator *g, const BIGNUM *x);

/* Its x is 0, near p or patterned, or its y is 1. The first of a batch has x = 0. */
cb_bytes edge_point(struct generator *g);

/* A point with a coordinate so small that `alias` can have p added to it. */
cb_bytes aliased_point(struct generator *g, cb_bytes *alias);

/* ---- For files */

#define OTHER_CURVE "another curve"

/* Skips the test unless the value, or else the section's title, names P-256. */
bool take_curve(struct reader *r, const char *names);

/* 32 bytes. A longer number becomes all ones, which is out of range too. */
cb_bytes as_scalar(struct arena *arena, cb_bytes number);
cb_bytes take_scalar(struct reader *r, const char *names);
cb_bytes take_point(struct reader *r, const char *x_names, const char *y_names);

#endif
