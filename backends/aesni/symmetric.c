#include "backends/aesni/symmetric.h"

#include "aesni/sha/sha.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

/* Kernels read the tasks where they lie. */
#define SAME_PLACE(member) (offsetof(struct aesni_job, member) == offsetof(cb_task, member))
_Static_assert(sizeof(struct aesni_job) == sizeof(cb_task) && SAME_PLACE(key) && SAME_PLACE(in) &&
                   SAME_PLACE(out) && SAME_PLACE(len) && SAME_PLACE(iv) && SAME_PLACE(iv_len) &&
                   SAME_PLACE(aad) && SAME_PLACE(aad_len) && SAME_PLACE(tag),
               "a task is a job");

struct aesni_symmetric aesni_symmetric_choose(enum x86_tier tier, enum ghash_reduction reduction) {
    return (struct aesni_symmetric){.aes = x86_tier_aes(tier), .reduction = reduction};
}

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

cb_status aesni_symmetric_prepare(const struct aesni_symmetric *self, cb_op op, cb_bytes secret,
                                  void **key, cb_error *error) {
    if (posix_memalign(key, CACHE_LINE, key_size(op)) != 0) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a key");
    }
    switch (CB_OP_ALGORITHM(op)) {
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        self->aes->gcm_prepare(*key, secret.data, secret.len, self->reduction);
        break;
    case CB_GHASH:
        self->aes->ghash_prepare(*key, secret.data, self->reduction);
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

static void sha1_kernel(struct aesni_job *jobs, size_t count) {
    sha_run(&sha1_algorithm, jobs, count);
}

static void sha256_kernel(struct aesni_job *jobs, size_t count) {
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

void aesni_symmetric_run(const struct aesni_symmetric *self, cb_work *work) {
    kernel_for(self->aes, work->op)((struct aesni_job *)work->tasks, work->count);
}
