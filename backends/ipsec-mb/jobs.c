/* ECB, CBC, CTR, SHA and HMAC as jobs, which a manager spreads over its lanes.
 *
 * Jobs go in unchecked, the library's fast way, so its rules are kept here: none is empty (SHA's
 * apart), and none that occupies a lane is longer than MAX_LANE_BYTES. */
#include "adapter.h"

#include <endian.h>

#define BLOCK IMB_AES_BLOCK_SIZE
#define HASH_BLOCK IMB_SHA_256_BLOCK_SIZE
#define PIECE_BYTES (MAX_LANE_BYTES - MAX_LANE_BYTES % BLOCK)

static bool is_sha1(uint32_t algorithm) {
    return algorithm == CB_SHA1 || algorithm == CB_HMAC_SHA1;
}

static uint64_t digest_bytes(uint32_t algorithm) {
    return is_sha1(algorithm) ? IMB_SHA1_DIGEST_SIZE_IN_BYTES : IMB_SHA256_DIGEST_SIZE_IN_BYTES;
}

static void hash_alone(IMB_MGR *state, uint32_t algorithm, cb_bytes message, uint8_t *digest) {
    (is_sha1(algorithm) ? state->sha1 : state->sha256)(message.data, message.len, digest);
}

/* The library takes an HMAC key as the hash states that follow its two padded blocks. */
static void absorb_key(IMB_MGR *state, uint32_t algorithm, cb_bytes secret, uint8_t pad,
                       uint8_t *hash_state) {
    uint8_t block[HASH_BLOCK] = {0};
    if (secret.len > sizeof block) {
        hash_alone(state, algorithm, secret, block);
    } else if (secret.len > 0) {
        memcpy(block, secret.data, secret.len);
    }
    for (size_t i = 0; i < sizeof block; i++) {
        block[i] ^= pad;
    }
    (is_sha1(algorithm) ? state->sha1_one_block : state->sha256_one_block)(block, hash_state);
    cb_wipe(block, sizeof block);
}

void ipsec_prepare_job_key(IMB_MGR *state, cb_op op, cb_bytes secret, ipsec_key *key) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    if (algorithm == CB_HMAC_SHA1 || algorithm == CB_HMAC_SHA256) {
        absorb_key(state, algorithm, secret, 0x36, key->hmac.inner);
        absorb_key(state, algorithm, secret, 0x5c, key->hmac.outer);
        return;
    }
    const keyexp_t expand = secret.len == IMB_KEY_128_BYTES   ? state->keyexp_128
                            : secret.len == IMB_KEY_192_BYTES ? state->keyexp_192
                                                              : state->keyexp_256;
    expand(secret.data, key->aes.encrypt, key->aes.decrypt);
}

/* ---- Describing a job ------------------------------------------------------------------------ */

static void describe_cipher(IMB_JOB *job, const cb_task *task, uint64_t offset, uint64_t len,
                            const uint8_t *iv) {
    const ipsec_key *key = task->key;
    job->enc_keys = key->aes.encrypt;
    job->dec_keys = key->aes.decrypt;
    job->src = task->in + offset;
    job->dst = task->out + offset;
    job->cipher_start_src_offset_in_bytes = 0;
    job->msg_len_to_cipher_in_bytes = len;
    job->iv = iv;
    job->iv_len_in_bytes = task->iv_len;
}

static void describe_hash(IMB_JOB *job, const cb_task *task, uint32_t algorithm) {
    job->src = task->in;
    job->hash_start_src_offset_in_bytes = 0;
    job->msg_len_to_hash_in_bytes = task->len;
    job->auth_tag_output = task->out;
    job->auth_tag_output_len_in_bytes = digest_bytes(algorithm);
}

static uint64_t piece_at(const cb_task *task, uint64_t offset) {
    return task->len - offset < PIECE_BYTES ? task->len - offset : PIECE_BYTES;
}

/* ---- ECB and SHA: submit and flush, because version 1.3 has no burst call for them ----------- */

static bool submit(IMB_MGR *state) {
    bool completed = true;
    for (const IMB_JOB *job = IMB_SUBMIT_JOB_NOCHECK(state); job;
         job = IMB_GET_COMPLETED_JOB(state)) {
        completed &= job->status == IMB_STATUS_COMPLETED;
    }
    return completed;
}

static bool flush(IMB_MGR *state) {
    bool completed = true;
    for (const IMB_JOB *job = IMB_FLUSH_JOB(state); job; job = IMB_FLUSH_JOB(state)) {
        completed &= job->status == IMB_STATUS_COMPLETED;
    }
    return completed;
}

static bool run_ecb(IMB_MGR *state, cb_op op, const cb_task *tasks, uint32_t count) {
    const bool encrypts = CB_OP_ALGORITHM(op) == CB_AES_ECB_ENC;
    bool completed = true;
    for (const cb_task *task = tasks; task < tasks + count; task++) {
        for (uint64_t offset = 0; offset < task->len; offset += PIECE_BYTES) {
            IMB_JOB *job = IMB_GET_NEXT_JOB(state);
            describe_cipher(job, task, offset, piece_at(task, offset), NULL);
            job->key_len_in_bytes = CB_OP_BITS(op) / 8;
            job->cipher_mode = IMB_CIPHER_ECB;
            job->cipher_direction = encrypts ? IMB_DIR_ENCRYPT : IMB_DIR_DECRYPT;
            job->hash_alg = IMB_AUTH_NULL;
            job->chain_order = IMB_ORDER_CIPHER_HASH;
            completed &= submit(state);
        }
    }
    return flush(state) && completed;
}

static bool run_sha(IMB_MGR *state, uint32_t algorithm, const cb_task *tasks, uint32_t count) {
    bool completed = true;
    for (const cb_task *task = tasks; task < tasks + count; task++) {
        if (task->len > MAX_LANE_BYTES) {
            hash_alone(state, algorithm, (cb_bytes){task->in, task->len}, task->out);
            continue;
        }
        IMB_JOB *job = IMB_GET_NEXT_JOB(state);
        describe_hash(job, task, algorithm);
        job->key_len_in_bytes = IMB_KEY_128_BYTES; /* later versions dispatch on it regardless */
        job->cipher_mode = IMB_CIPHER_NULL;
        job->cipher_direction = IMB_DIR_ENCRYPT;
        job->hash_alg = is_sha1(algorithm) ? IMB_AUTH_SHA_1 : IMB_AUTH_SHA_256;
        job->chain_order = IMB_ORDER_HASH_CIPHER;
        completed &= submit(state);
    }
    return flush(state) && completed;
}

/* ---- CBC, CTR and HMAC: bursts --------------------------------------------------------------- */

static bool cipher_burst(ipsec_manager *manager, cb_op op, uint32_t count) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    const IMB_CIPHER_MODE mode = algorithm == CB_AES_CTR ? IMB_CIPHER_CNTR : IMB_CIPHER_CBC;
    const IMB_CIPHER_DIRECTION direction =
        algorithm == CB_AES_CBC_DEC ? IMB_DIR_DECRYPT : IMB_DIR_ENCRYPT;
    return count == 0 ||
           IMB_SUBMIT_CIPHER_BURST_NOCHECK(manager->state, manager->burst, count, mode, direction,
                                           (IMB_KEY_SIZE_BYTES)(CB_OP_BITS(op) / 8)) == count;
}

/* Long messages advance together, a piece in each burst, so that they too fill the lanes. */
static bool run_cbc_encrypt(ipsec_manager *manager, cb_op op, const cb_task *tasks,
                            uint32_t count) {
    bool unfinished = true;
    for (uint64_t offset = 0; unfinished; offset += PIECE_BYTES) {
        uint32_t jobs = 0;
        unfinished = false;
        for (const cb_task *task = tasks; task < tasks + count; task++) {
            if (task->len > offset) {
                describe_cipher(&manager->burst[jobs++], task, offset, piece_at(task, offset),
                                offset ? task->out + offset - BLOCK : task->iv);
                unfinished |= task->len > offset + PIECE_BYTES;
            }
        }
        if (!cipher_burst(manager, op, jobs)) {
            return false;
        }
    }
    return true;
}

static bool run_cbc_decrypt(ipsec_manager *manager, cb_op op, const cb_task *tasks,
                            uint32_t count) {
    uint32_t jobs = 0;
    for (const cb_task *task = tasks; task < tasks + count; task++) {
        if (task->len > 0) {
            describe_cipher(&manager->burst[jobs++], task, 0, task->len, task->iv);
        }
    }
    return cipher_burst(manager, op, jobs);
}

static uint64_t bytes_before_wrap(const uint8_t *counter) {
    uint32_t low = 0;
    memcpy(&low, counter + BLOCK - sizeof low, sizeof low);
    return BLOCK * ((UINT64_C(1) << 32) - be32toh(low));
}

static void counter_after_wrap(uint8_t *next, const uint8_t *counter) {
    unsigned carry = 1;
    memset(next, 0, BLOCK);
    for (int i = BLOCK - 5; i >= 0; i--) {
        carry += counter[i];
        next[i] = (uint8_t)carry;
        carry >>= 8;
    }
}

/* The library counts in the low 32 bits. What lies past their wrap is a job of its own. */
static bool run_ctr(ipsec_manager *manager, cb_op op, const cb_task *tasks, uint32_t count) {
    uint8_t carried[IMB_MAX_BURST_SIZE][BLOCK];
    uint32_t jobs = 0;
    for (const cb_task *task = tasks; task < tasks + count; task++) {
        if (jobs + 2 > IMB_MAX_BURST_SIZE) {
            if (!cipher_burst(manager, op, jobs)) {
                return false;
            }
            jobs = 0;
        }
        const uint64_t room = bytes_before_wrap(task->iv);
        if (task->len > room) {
            counter_after_wrap(carried[jobs], task->iv);
            describe_cipher(&manager->burst[jobs], task, room, task->len - room, carried[jobs]);
            jobs++;
        }
        if (task->len > 0) {
            describe_cipher(&manager->burst[jobs++], task, 0, task->len < room ? task->len : room,
                            task->iv);
        }
    }
    return cipher_burst(manager, op, jobs);
}

static bool run_hmac(ipsec_manager *manager, uint32_t algorithm, cb_task *tasks, uint32_t count) {
    uint32_t jobs = 0;
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (task->len == 0) {
            task->status = CB_UNSUPPORTED;
            continue;
        }
        const ipsec_key *key = task->key;
        IMB_JOB *job = &manager->burst[jobs++];
        describe_hash(job, task, algorithm);
        job->u.HMAC._hashed_auth_key_xor_ipad = key->hmac.inner;
        job->u.HMAC._hashed_auth_key_xor_opad = key->hmac.outer;
    }
    const IMB_HASH_ALG hash = is_sha1(algorithm) ? IMB_AUTH_HMAC_SHA_1 : IMB_AUTH_HMAC_SHA_256;
    return jobs == 0 ||
           IMB_SUBMIT_HASH_BURST_NOCHECK(manager->state, manager->burst, jobs, hash) == jobs;
}

static bool run_group(ipsec_manager *manager, cb_op op, cb_task *tasks, uint32_t count) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    switch (algorithm) {
    case CB_AES_ECB_ENC:
    case CB_AES_ECB_DEC:
        return run_ecb(manager->state, op, tasks, count);
    case CB_AES_CBC_ENC:
        return run_cbc_encrypt(manager, op, tasks, count);
    case CB_AES_CBC_DEC:
        return run_cbc_decrypt(manager, op, tasks, count);
    case CB_AES_CTR:
        return run_ctr(manager, op, tasks, count);
    case CB_SHA1:
    case CB_SHA256:
        return run_sha(manager->state, algorithm, tasks, count);
    default:
        return run_hmac(manager, algorithm, tasks, count);
    }
}

bool ipsec_run_jobs(ipsec_manager *manager, cb_op op, cb_task *tasks, uint64_t count) {
    for (uint64_t first = 0; first < count; first += IMB_MAX_BURST_SIZE) {
        const uint64_t left = count - first;
        if (!run_group(manager, op, tasks + first,
                       left < IMB_MAX_BURST_SIZE ? (uint32_t)left : IMB_MAX_BURST_SIZE)) {
            return false;
        }
    }
    return true;
}
