#include "backends/aesni/symmetric.h"

#include "aesni/sha/sha.h"

#include <stdlib.h>

/* Kernels see this many jobs at a time: several fillings of the widest one's 16 lanes. */
enum { JOBS_AT_ONCE = 128, CACHE_LINE = 64 };

static size_t key_size(cb_op op) {
    switch (CB_OP_ALGORITHM(op)) {
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        return sizeof(struct gcm_key);
    case CB_GHASH:
        return sizeof(struct ghash_key);
    case CB_HMAC_SHA1:
    case CB_HMAC_SHA256:
        return sizeof(struct hmac_key);
    default:
        return sizeof(struct aes_key);
    }
}

cb_status aesni_symmetric_prepare(const struct aes_kernels *aes, cb_op op, cb_bytes secret,
                                  void **key, cb_error *error) {
    if (posix_memalign(key, CACHE_LINE, key_size(op)) != 0) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a key");
    }
    switch (CB_OP_ALGORITHM(op)) {
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        aes->gcm_prepare(*key, secret.data, secret.len);
        break;
    case CB_GHASH:
        aes->ghash_prepare(*key, secret.data);
        break;
    case CB_HMAC_SHA1:
        hmac_prepare(&sha1_algorithm, *key, secret.data, secret.len);
        break;
    case CB_HMAC_SHA256:
        hmac_prepare(&sha256_algorithm, *key, secret.data, secret.len);
        break;
    case CB_AES_ECB_DEC:
    case CB_AES_CBC_DEC:
        aes_expand_key(*key, secret.data, secret.len);
        aes_invert_key(*key);
        break;
    default:
        aes_expand_key(*key, secret.data, secret.len);
    }
    return CB_OK;
}

void aesni_symmetric_free(cb_op op, void *key) {
    cb_wipe(key, key_size(op));
    free(key);
}

static void sha1_kernel(const struct aesni_job *jobs, size_t count) {
    sha_run(&sha1_algorithm, jobs, count);
}

static void sha256_kernel(const struct aesni_job *jobs, size_t count) {
    sha_run(&sha256_algorithm, jobs, count);
}

static aesni_kernel *kernel_for(const struct aes_kernels *aes, cb_op op) {
    switch (CB_OP_ALGORITHM(op)) {
    case CB_AES_ECB_ENC:
        return aes->ecb_encrypt;
    case CB_AES_ECB_DEC:
        return aes->ecb_decrypt;
    case CB_AES_CBC_ENC:
        return aes->cbc_encrypt;
    case CB_AES_CBC_DEC:
        return aes->cbc_decrypt;
    case CB_AES_CTR:
        return aes->ctr;
    case CB_AES_GCM_ENC:
        return aes->gcm_encrypt;
    case CB_AES_GCM_DEC:
        return aes->gcm_decrypt;
    case CB_GHASH:
        return aes->ghash;
    case CB_SHA1:
    case CB_HMAC_SHA1:
        return sha1_kernel;
    default:
        return sha256_kernel;
    }
}

void aesni_symmetric_run(const struct aes_kernels *aes, cb_work *work) {
    aesni_kernel *const kernel = kernel_for(aes, work->op);
    struct aesni_job jobs[JOBS_AT_ONCE];
    for (uint64_t done = 0; done < work->count; done += JOBS_AT_ONCE) {
        const size_t count = work->count - done < JOBS_AT_ONCE ? work->count - done : JOBS_AT_ONCE;
        for (size_t i = 0; i < count; i++) {
            cb_task *task = &work->tasks[done + i];
            jobs[i] = (struct aesni_job){
                .key = task->key,
                .in = task->in,
                .out = task->out,
                .len = task->len,
                .iv = task->iv,
                .iv_len = task->iv_len,
                .aad = task->aad,
                .aad_len = task->aad_len,
                .tag = task->tag,
            };
        }
        kernel(jobs, count);
    }
}
