/* AES, SHA and HMAC. IPP's only multi-buffer AES mode is CFB, and its only such hash is SM3. */
#include "adapter.h"

#define COUNTER_BITS 128

/* The _TT methods use the SHA instructions if the CPU has them; the plain ones never do. */
static const IppsHashMethod *hash_method(uint32_t algorithm) {
    return algorithm == CB_SHA1 || algorithm == CB_HMAC_SHA1 ? ippsHashMethod_SHA1_TT()
                                                             : ippsHashMethod_SHA256_TT();
}

IppStatus ipp_prepare_symmetric(ipp_key *key, cb_op op, cb_bytes secret) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    const Ipp8u *bytes = secret.len ? secret.data : (const Ipp8u *)"";
    const int len = (int)secret.len;
    int size = 0;
    switch (algorithm) {
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        IPP_TRY(ippsAES_GCMGetSize(&size));
        key->context = ipp_allocate(key, size);
        return ippsAES_GCMInit(bytes, len, key->context, size);
    case CB_HMAC_SHA1:
    case CB_HMAC_SHA256:
        IPP_TRY(ippsHMACGetSize_rmf(&size));
        key->context = ipp_allocate(key, size);
        return ippsHMACInit_rmf(bytes, len, key->context, hash_method(algorithm));
    default:
        IPP_TRY(ippsAESGetSize(&size));
        key->context = ipp_allocate(key, size);
        return ippsAESInit(bytes, len, key->context, size);
    }
}

static IppStatus run_block_mode(uint32_t algorithm, const IppsAESSpec *aes, cb_task *task) {
    const int len = (int)task->len;
    Ipp8u counter[16];
    if (len == 0) {
        return ippStsNoErr; /* IPP would call it an error */
    }
    switch (algorithm) {
    case CB_AES_ECB_ENC:
        return ippsAESEncryptECB(task->in, task->out, len, aes);
    case CB_AES_ECB_DEC:
        return ippsAESDecryptECB(task->in, task->out, len, aes);
    case CB_AES_CBC_ENC:
        return ippsAESEncryptCBC(task->in, task->out, len, aes, task->iv);
    case CB_AES_CBC_DEC:
        return ippsAESDecryptCBC(task->in, task->out, len, aes, task->iv);
    default:
        memcpy(counter, task->iv, sizeof counter);
        return ippsAESEncryptCTR(task->in, task->out, len, aes, counter, COUNTER_BITS);
    }
}

static IppStatus run_gcm(uint32_t algorithm, IppsAES_GCMState *gcm, cb_task *task) {
    IPP_TRY(ippsAES_GCMStart(task->iv, (int)task->iv_len, task->aad, (int)task->aad_len, gcm));
    IPP_TRY((algorithm == CB_AES_GCM_ENC ? ippsAES_GCMEncrypt : ippsAES_GCMDecrypt)(
        task->in, task->out, (int)task->len, gcm));
    return ippsAES_GCMGetTag(task->tag, sizeof task->tag, gcm);
}

IppStatus ipp_run_symmetric(cb_op op, cb_task *task) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    const ipp_key *key = task->key;
    switch (algorithm) {
    case CB_SHA1:
    case CB_SHA256:
        return ippsHashMessage_rmf(task->in, (int)task->len, task->out, hash_method(algorithm));
    case CB_HMAC_SHA1:
    case CB_HMAC_SHA256:
        /* Finishing leaves the context keyed and ready for the next message. */
        IPP_TRY(ippsHMACUpdate_rmf(task->in, (int)task->len, key->context));
        return ippsHMACFinal_rmf(task->out, algorithm == CB_HMAC_SHA1 ? 20 : 32, key->context);
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        return run_gcm(algorithm, key->context, task);
    default:
        return run_block_mode(algorithm, key->context, task);
    }
}
