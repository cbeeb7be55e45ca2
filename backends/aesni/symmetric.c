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

struct aesni_symmetric aesni_symmetric_choose(enum x86_tier tier, const struct x86_features *cpu,
                                              enum ghash_reduction reduction, size_t lanes) {
    /* More than 16 lanes of round keys swamp Zen 4's loads, and its SHA-256 instructions outrun its
     * vectors. */
    const bool zen4 = cpu->zen4 && !lanes;
    const size_t most = lanes ? lanes : 32;
    const size_t sha_lanes = tier == X86_AVX512 ? most : SHA_STREAMS;
    return (struct aesni_symmetric){.aes = x86_tier_aes(tier),
                                    .reduction = reduction,
                                    .cbc_lanes = zen4 ? 16 : most,
                                    .sha1_lanes = sha_lanes,
                                    .sha256_lanes = zen4 ? SHA_STREAMS : sha_lanes};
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

void aesni_symmetric_run(const struct aesni_symmetric *self, cb_work *work) {
    const struct aes_kernels *aes = self->aes;
    struct aesni_job *jobs = (struct aesni_job *)work->tasks;
    switch (CB_OP_ALGORITHM(work->op)) {
    case CB_AES_ECB_ENC:
        aes->ecb_encrypt(jobs, work->count);
        break;
    case CB_AES_ECB_DEC:
        aes->ecb_decrypt(jobs, work->count);
        break;
    case CB_AES_CBC_ENC:
        aes->cbc_encrypt(jobs, work->count, self->cbc_lanes);
        break;
    case CB_AES_CBC_DEC:
        aes->cbc_decrypt(jobs, work->count);
        break;
    case CB_AES_CTR:
        aes->ctr(jobs, work->count);
        break;
    case CB_AES_GCM_ENC:
        aes->gcm_encrypt(jobs, work->count);
        break;
    case CB_AES_GCM_DEC:
        aes->gcm_decrypt(jobs, work->count);
        break;
    case CB_GHASH:
        aes->ghash(jobs, work->count);
        break;
    case CB_SHA1:
    case CB_HMAC_SHA1:
        sha_run(&sha1_algorithm, self->sha1_lanes, jobs, work->count);
        break;
    default:
        sha_run(&sha256_algorithm, self->sha256_lanes, jobs, work->count);
    }
}
