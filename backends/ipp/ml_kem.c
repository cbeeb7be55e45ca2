/* ML-KEM-768, which IPP has as a preview. It leaves FIPS 203's checks of keys to its caller. */
#include "adapter.h"
#include "backends/handshake_sizes.h"

#include <sys/param.h>

#define Q 3329

typedef struct ml_kem {
    IppsMLKEMState *state;
    Ipp8u *scratch;
} ml_kem;

/* IPP's source of random bits. `position` points into a job's seed, and moves along it. */
static IppStatus supply_seed(Ipp32u *out, int bits, void *position) {
    const uint8_t **next = (const uint8_t **)position;
    memcpy(out, *next, (size_t)bits / 8);
    *next += bits / 8;
    return ippStsNoErr;
}

/* Both halves of the seed are drawn before any output is written. */
static cb_status run_keygen(const row_call *call, cb_task *task) {
    const ml_kem *kem = call->context;
    const uint8_t *seed = task->in;
    return ipp_outcome(call, ippsMLKEM_KeyGen(task->out, task->out + KEM_EK_BYTES, kem->state,
                                              kem->scratch, supply_seed, (void *)&seed));
}

/* Four coefficients at once. Two at a time get a spare bit above them, into which one of Q or more
 * carries. The last load ends within the seed that follows them. */
static bool is_reduced(const uint8_t *ek) {
    const uint64_t ones = 1 | UINT64_C(1) << 24, alternate = 0xfff * ones,
                   gap = (0x1000 - Q) * ones;
    uint64_t sums = 0;
    for (const uint8_t *four = ek; four < ek + KEM_VECTOR_BYTES; four += 6) {
        uint64_t bits = 0;
        memcpy(&bits, four, sizeof bits);
        sums |= ((bits & alternate) + gap) | ((bits >> 12 & alternate) + gap);
    }
    return (sums & ones << 12) == 0;
}

static cb_status run_encaps(const row_call *call, cb_task *task) {
    const ml_kem *kem = call->context;
    if (!is_reduced(task->in)) {
        task->status = CB_REJECTED;
        return CB_OK;
    }
    uint8_t out[KEM_CIPHERTEXT_BYTES + KEM_SECRET_BYTES];
    const uint8_t *seed = task->in + KEM_EK_BYTES;
    const IppStatus status = ippsMLKEM_Encaps(task->in, out, out + KEM_CIPHERTEXT_BYTES, kem->state,
                                              kem->scratch, supply_seed, (void *)&seed);
    memcpy(task->out, out, sizeof out);
    cb_wipe(out + KEM_CIPHERTEXT_BYTES, KEM_SECRET_BYTES);
    return ipp_outcome(call, status);
}

static IppStatus decapsulate(const ml_kem *kem, cb_task *task) {
    uint8_t hash[KEM_HASH_BYTES], secret[KEM_SECRET_BYTES];
    IPP_TRY(ippsHashMessage_rmf(task->in + KEM_EK_OFFSET, KEM_EK_BYTES, hash,
                                ippsHashMethod_SHA3_256()));
    if (memcmp(hash, task->in + KEM_HASH_OFFSET, sizeof hash) != 0) {
        task->status = CB_REJECTED;
        return ippStsNoErr;
    }
    const IppStatus status =
        ippsMLKEM_Decaps(task->in, task->in + KEM_DK_BYTES, secret, kem->state, kem->scratch);
    memcpy(task->out, secret, sizeof secret);
    cb_wipe(secret, sizeof secret);
    return status;
}

static cb_status run_decaps(const row_call *call, cb_task *task) {
    return ipp_outcome(call, decapsulate(call->context, task));
}

/* Intel's list of the calls that it tests for constant time has none of these. */
IppStatus ipp_add_ml_kem_rows(row_table *table, ipp_key *memory) {
    static const row rows[] = {
        {CB_CAP_UNSIZED(CB_ML_KEM_768_KEYGEN, 0), NULL, .try_task = run_keygen},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_ENCAPS, 0), NULL, .try_task = run_encaps},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_DECAPS, 0), NULL, .try_task = run_decaps},
    };
    ml_kem *kem = ipp_allocate(memory, sizeof *kem);
    if (!kem) {
        return ippStsNoMemErr;
    }
    int size = 0, keygen = 0, encaps = 0, decaps = 0;
    IPP_TRY(ippsMLKEM_GetSize(&size, IPPCP_ML_KEM_768));
    kem->state = ipp_allocate(memory, size);
    IPP_TRY(ippsMLKEM_Init(kem->state, IPPCP_ML_KEM_768));
    IPP_TRY(ippsMLKEM_KeyGenBufferGetSize(&keygen, kem->state));
    IPP_TRY(ippsMLKEM_EncapsBufferGetSize(&encaps, kem->state));
    IPP_TRY(ippsMLKEM_DecapsBufferGetSize(&decaps, kem->state));
    kem->scratch = ipp_allocate(memory, MAX(keygen, MAX(encaps, decaps)));
    rows_add(table, kem, rows, CB_COUNT(rows));
    return kem->scratch ? ippStsNoErr : ippStsNoMemErr;
}
