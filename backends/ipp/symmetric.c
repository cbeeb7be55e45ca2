/* AES, SHA and HMAC. IPP's only multi-buffer AES mode is CFB, and its only such hash is SM3. */
#include "adapter.h"

#define COUNTER_BITS 128

static void *context_of(const cb_task *task) {
    return ((const ipp_key *)task->key)->context;
}

/* NULL on failure, which the next IPP call refuses. */
static void *new_context(ipp_key *key, IppStatus (*get_size)(int *), int *size) {
    return key->context = get_size(size) == ippStsNoErr ? ipp_allocate(key, *size) : NULL;
}

/* ---- AES ------------------------------------------------------------------------------------- */

static cb_status prepare_aes(const row_call *call, const cb_key_material *material, void *key) {
    int size = 0;
    void *aes = new_context(key, ippsAESGetSize, &size);
    return ipp_outcome(call,
                       ippsAESInit(material->secret.data, (int)material->secret.len, aes, size));
}

/* IPP's ECB, CBC and CTR calls fail on an empty message, so those are skipped. */
static cb_status run_ecb_encrypt(const row_call *call, cb_task *task) {
    return task->len == 0 ? CB_OK
                          : ipp_outcome(call, ippsAESEncryptECB(task->in, task->out, (int)task->len,
                                                                context_of(task)));
}

static cb_status run_ecb_decrypt(const row_call *call, cb_task *task) {
    return task->len == 0 ? CB_OK
                          : ipp_outcome(call, ippsAESDecryptECB(task->in, task->out, (int)task->len,
                                                                context_of(task)));
}

static cb_status run_cbc_encrypt(const row_call *call, cb_task *task) {
    return task->len == 0 ? CB_OK
                          : ipp_outcome(call, ippsAESEncryptCBC(task->in, task->out, (int)task->len,
                                                                context_of(task), task->iv));
}

static cb_status run_cbc_decrypt(const row_call *call, cb_task *task) {
    return task->len == 0 ? CB_OK
                          : ipp_outcome(call, ippsAESDecryptCBC(task->in, task->out, (int)task->len,
                                                                context_of(task), task->iv));
}

static cb_status run_ctr(const row_call *call, cb_task *task) {
    Ipp8u counter[16];
    memcpy(counter, task->iv, sizeof counter);
    return task->len == 0
               ? CB_OK
               : ipp_outcome(call, ippsAESEncryptCTR(task->in, task->out, (int)task->len,
                                                     context_of(task), counter, COUNTER_BITS));
}

static cb_status prepare_gcm(const row_call *call, const cb_key_material *material, void *key) {
    int size = 0;
    void *gcm = new_context(key, ippsAES_GCMGetSize, &size);
    return ipp_outcome(
        call, ippsAES_GCMInit(material->secret.data, (int)material->secret.len, gcm, size));
}

static inline IppStatus run_gcm(cb_task *task, __typeof__(ippsAES_GCMEncrypt) *crypt) {
    IppsAES_GCMState *gcm = context_of(task);
    IPP_TRY(ippsAES_GCMStart(task->iv, (int)task->iv_len, task->aad, (int)task->aad_len, gcm));
    IPP_TRY(crypt(task->in, task->out, (int)task->len, gcm));
    return ippsAES_GCMGetTag(task->tag, sizeof task->tag, gcm);
}

static cb_status run_gcm_encrypt(const row_call *call, cb_task *task) {
    return ipp_outcome(call, run_gcm(task, ippsAES_GCMEncrypt));
}

static cb_status run_gcm_decrypt(const row_call *call, cb_task *task) {
    return ipp_outcome(call, run_gcm(task, ippsAES_GCMDecrypt));
}

/* ---- SHA and HMAC ---------------------------------------------------------------------------- */

typedef struct hash {
    const IppsHashMethod *(*method)(void);
    int digest_len;
} hash;

/* The _TT methods use the SHA instructions if the CPU has them; the plain ones never do. */
static const hash sha1 = {ippsHashMethod_SHA1_TT, 20};
static const hash sha256 = {ippsHashMethod_SHA256_TT, 32};
static const hash sha384 = {ippsHashMethod_SHA384_TT, 48};
static const hash sha512 = {ippsHashMethod_SHA512_TT, 64};

static cb_status run_hash(const row_call *call, cb_task *task) {
    const hash *kind = call->detail;
    return ipp_outcome(call,
                       ippsHashMessage_rmf(task->in, (int)task->len, task->out, kind->method()));
}

static cb_status prepare_hmac(const row_call *call, const cb_key_material *material, void *key) {
    const hash *kind = call->detail;
    const Ipp8u *secret = material->secret.len ? material->secret.data : (const Ipp8u *)"";
    int size = 0;
    void *hmac = new_context(key, ippsHMACGetSize_rmf, &size);
    return ipp_outcome(call,
                       ippsHMACInit_rmf(secret, (int)material->secret.len, hmac, kind->method()));
}

/* Finishing leaves the context keyed and ready for the next message. */
static cb_status run_hmac(const row_call *call, cb_task *task) {
    const hash *kind = call->detail;
    IppStatus status = ippsHMACUpdate_rmf(task->in, (int)task->len, context_of(task));
    if (status == ippStsNoErr) {
        status = ippsHMACFinal_rmf(task->out, kind->digest_len, context_of(task));
    }
    return ipp_outcome(call, status);
}

void ipp_add_symmetric_rows(row_table *table) {
    static const key_type aes = {sizeof(ipp_key), prepare_aes, ipp_release_key};
    static const key_type gcm = {sizeof(ipp_key), prepare_gcm, ipp_release_key};
    static const key_type hmac = {sizeof(ipp_key), prepare_hmac, ipp_release_key};
    const Ipp64u instructions = ippCPUID_AES | ippCPUID_CLMUL;
    const uint32_t aes_flags =
        (ippcpGetEnabledCpuFeatures() & instructions) == instructions ? CB_CAP_CONSTANT_TIME : 0;
    const uint32_t sha_flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_AES(CB_AES_ECB_ENC, aes_flags), &aes, .try_task = run_ecb_encrypt},
        {CB_CAP_AES(CB_AES_ECB_DEC, aes_flags), &aes, .try_task = run_ecb_decrypt},
        {CB_CAP_AES(CB_AES_CBC_ENC, aes_flags), &aes, .try_task = run_cbc_encrypt},
        {CB_CAP_AES(CB_AES_CBC_DEC, aes_flags), &aes, .try_task = run_cbc_decrypt},
        {CB_CAP_AES(CB_AES_CTR, aes_flags), &aes, .try_task = run_ctr},
        {CB_CAP_AES(CB_AES_GCM_ENC, aes_flags), &gcm, .try_task = run_gcm_encrypt},
        {CB_CAP_AES(CB_AES_GCM_DEC, aes_flags), &gcm, .try_task = run_gcm_decrypt},
        {CB_CAP_HASH(CB_SHA1, sha_flags), NULL, .try_task = run_hash, .detail = &sha1},
        {CB_CAP_HASH(CB_SHA256, sha_flags), NULL, .try_task = run_hash, .detail = &sha256},
        {CB_CAP_HASH(CB_SHA384, sha_flags), NULL, .try_task = run_hash, .detail = &sha384},
        {CB_CAP_HASH(CB_SHA512, sha_flags), NULL, .try_task = run_hash, .detail = &sha512},
        {CB_CAP_HASH(CB_HMAC_SHA1, sha_flags), &hmac, .try_task = run_hmac, .detail = &sha1},
        {CB_CAP_HASH(CB_HMAC_SHA256, sha_flags), &hmac, .try_task = run_hmac, .detail = &sha256},
        {CB_CAP_HASH(CB_HMAC_SHA384, sha_flags), &hmac, .try_task = run_hmac, .detail = &sha384},
        {CB_CAP_HASH(CB_HMAC_SHA512, sha_flags), &hmac, .try_task = run_hmac, .detail = &sha512},
    };
    rows_add(table, NULL, rows, CB_COUNT(rows));
}
