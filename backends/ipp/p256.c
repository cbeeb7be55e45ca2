/* P-256 and ECDSA, one job at a time. */
#include "curves.h"

#define CURVE_BITS (8 * CURVE_BYTES)

IppStatus ipp_p256_start(ipp_p256 *p256, ipp_key *memory) {
    int size = 0;
    IPP_TRY(ippsGFpGetSize(CURVE_BITS, &size));
    IppsGFpState *field = ipp_allocate(memory, size);
    IPP_TRY(ippsGFpInitFixed(CURVE_BITS, ippsGFpMethod_p256r1(), field));
    IPP_TRY(ippsGFpECGetSize(field, &size));
    p256->curve = ipp_allocate(memory, size);
    IPP_TRY(ippsGFpECInitStd256r1(field, p256->curve));
    IPP_TRY(ippsGFpECBindGxyTblStd256r1(p256->curve)); /* the generator's multiples */
    IPP_TRY(ippsGFpECPointGetSize(p256->curve, &size));
    p256->point = ipp_allocate(memory, size);
    IPP_TRY(ippsGFpECPointInit(NULL, NULL, p256->point, p256->curve));
    IPP_TRY(ippsGFpECScratchBufferSize(2, p256->curve, &size));
    p256->scratch = ipp_allocate(memory, size);
    IppsBigNumState **numbers[] = {&p256->scalar, &p256->nonce, &p256->digest, &p256->r, &p256->s};
    bool complete = p256->scratch != NULL;
    for (size_t i = 0; i < CB_COUNT(numbers); i++) {
        *numbers[i] = ipp_new_room(memory, CURVE_BYTES);
        complete &= *numbers[i] != NULL;
    }
    return complete ? ippStsNoErr : ippStsNoMemErr;
}

static IppStatus set_words(IppsBigNumState *to, const curve_number *number) {
    return ippsSet_BN(IppsBigNumPOS, CURVE_BYTES / 4, (const Ipp32u *)number->words, to);
}

static IppStatus set_bytes(IppsBigNumState *to, const uint8_t *bytes) {
    curve_number number;
    read_curve_number(&number, bytes);
    const IppStatus status = set_words(to, &number);
    cb_wipe(&number, sizeof number);
    return status;
}

static IppStatus set_digest(const ipp_p256 *p256, const uint8_t *digest, uint64_t len) {
    uint8_t fitted[CURVE_BYTES];
    fit_digest(fitted, digest, len);
    return set_bytes(p256->digest, fitted);
}

static IppStatus forget(IppsBigNumState *secret) {
    return set_words(secret, &(curve_number){{0}});
}

bool ipp_p256_read_point(const ipp_p256 *p256, const uint8_t *encoded) {
    IppECResult result = ippECPointIsNotValid;
    return ippsGFpECSetPointOctString(encoded + 1, POINT_BYTES - 1, p256->point, p256->curve) ==
               ippStsNoErr &&
           ippsGFpECTstPoint(p256->point, &result, p256->curve) == ippStsNoErr &&
           result == ippECValid;
}

IppStatus ipp_p256_base(const ipp_p256 *p256, cb_task *task) {
    IPP_TRY(set_bytes(p256->scalar, task->in));
    IPP_TRY(ippsGFpECPublicKey(p256->scalar, p256->point, p256->curve, p256->scratch));
    task->out[0] = UNCOMPRESSED_POINT;
    IPP_TRY(ippsGFpECGetPointOctString(p256->point, task->out + 1, POINT_BYTES - 1, p256->curve));
    return forget(p256->scalar);
}

IppStatus ipp_p256_ecdh(const ipp_p256 *p256, cb_task *task) {
    if (!ipp_p256_read_point(p256, task->in + CURVE_BYTES)) {
        task->status = CB_REJECTED;
        return ippStsNoErr;
    }
    IPP_TRY(set_bytes(p256->scalar, task->in));
    IPP_TRY(
        ippsGFpECSharedSecretDH(p256->scalar, p256->point, p256->r, p256->curve, p256->scratch));
    IPP_TRY(ippsGetOctString_BN(task->out, CURVE_BYTES, p256->r));
    IPP_TRY(forget(p256->r));
    return forget(p256->scalar);
}

/* The call wipes the nonce, and blames it for an r or s of 0. */
IppStatus ipp_p256_sign(const ipp_p256 *p256, cb_task *task) {
    IPP_TRY(set_digest(p256, task->in, task->len));
    IPP_TRY(set_words(p256->scalar, task->key));
    IPP_TRY(set_bytes(p256->nonce, task->iv));
    const IppStatus status = ippsGFpECSignDSA(p256->digest, p256->scalar, p256->nonce, p256->r,
                                              p256->s, p256->curve, p256->scratch);
    IPP_TRY(forget(p256->scalar));
    if (status == ippStsEphemeralKeyErr) {
        task->status = CB_REJECTED;
        return ippStsNoErr;
    }
    IPP_TRY(status);
    IPP_TRY(ippsGetOctString_BN(task->out, CURVE_BYTES, p256->r));
    return ippsGetOctString_BN(task->out + CURVE_BYTES, CURVE_BYTES, p256->s);
}

IppStatus ipp_p256_verify(const ipp_p256 *p256, cb_task *task) {
    if (!ipp_p256_read_point(p256, task->in)) {
        return ippStsNoErr;
    }
    IppECResult result = ippECInvalidSignature;
    IPP_TRY(set_bytes(p256->r, task->in + POINT_BYTES));
    IPP_TRY(set_bytes(p256->s, task->in + POINT_BYTES + CURVE_BYTES));
    IPP_TRY(set_digest(p256, task->in + DIGEST_OFFSET, task->len - DIGEST_OFFSET));
    IPP_TRY(ippsGFpECVerifyDSA(p256->digest, p256->point, p256->r, p256->s, &result, p256->curve,
                               p256->scratch));
    if (result == ippECValid) {
        task->status = CB_OK;
    }
    return ippStsNoErr;
}
