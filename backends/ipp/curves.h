/* X25519, P-256 and ECDSA on IPP and crypto_mb. */
#ifndef BACKENDS_IPP_CURVES_H
#define BACKENDS_IPP_CURVES_H

#include "adapter.h"
#include "backends/handshake_sizes.h"

#include <crypto_mb/status.h>
#include <endian.h>

/* Little-endian words, as both libraries take a number. */
typedef struct curve_number {
    unsigned long long words[CURVE_BYTES / 8];
} curve_number;

static inline void read_curve_number(curve_number *number, const uint8_t *bytes) {
    for (size_t i = 0; i < CB_COUNT(number->words); i++) {
        uint64_t word = 0;
        memcpy(&word, bytes + CURVE_BYTES - 8 * (i + 1), sizeof word);
        number->words[i] = be64toh(word);
    }
}

/* ECDSA's number for a digest: its first 32 bytes, or all of a shorter one. */
static inline void fit_digest(uint8_t fitted[CURVE_BYTES], const uint8_t *digest, uint64_t len) {
    const uint64_t used = len < CURVE_BYTES ? len : CURVE_BYTES;
    memset(fitted, 0, CURVE_BYTES);
    memcpy(fitted + CURVE_BYTES - used, digest, used);
}

/* p256.c: the curve, and the objects that every job reuses. A signing key is a curve_number. */
typedef struct ipp_p256 {
    IppsGFpECState *curve;
    IppsGFpECPoint *point;
    IppsBigNumState *scalar, *nonce, *digest, *r, *s;
    Ipp8u *scratch;
} ipp_p256;

IppStatus ipp_p256_start(ipp_p256 *p256, ipp_key *memory);

/* Whether the 65 bytes are a point of the curve. If so, it is in p256->point. */
bool ipp_p256_read_point(const ipp_p256 *p256, const uint8_t *encoded);

/* One job each. An invalid job fails in its status, and is no error. */
IppStatus ipp_p256_base(const ipp_p256 *p256, cb_task *task);
IppStatus ipp_p256_ecdh(const ipp_p256 *p256, cb_task *task);
IppStatus ipp_p256_sign(const ipp_p256 *p256, cb_task *task);
IppStatus ipp_p256_verify(const ipp_p256 *p256, cb_task *task);

/* curve_lanes.c: the rows, and their eight jobs at once. */
typedef struct ipp_curves {
    bool p256_in_lanes;
    bool always_in_lanes;  /* even where single calls are faster */
    bool shows_faults;     /* run the inputs on which crypto_mb is known to be wrong */
    int64_t break_even[4]; /* for each of the four above; 0 until measured */
    ipp_p256 p256;
} ipp_curves;

/* The header's MBX_SET_STS overflows an int for the last lane. */
static inline mbx_status lane_status(int lane, mbx_status status) {
    return status << 4 * lane;
}

bool ipp_p256_has_lanes(void);

/* `curves` arrives with its first two members set. */
IppStatus ipp_add_curve_rows(row_table *table, ipp_curves *curves, ipp_key *memory);

#endif
