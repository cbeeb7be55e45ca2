/* The first piece of text is taken to be the whole message, as a TLS record is, and costs one GCM
 * job. If more follows, the hash is recovered from that job's tag, and CTR and GHASH carry on.
 *
 * With S the hash so far and L the block of lengths, the tag is mask + (S + L)H, which gives SH but
 * not S. Dividing is not needed: the next block X makes the hash (S + X)H = XH + SH. So hashing
 * starts again from zero, and SH is a correction that is added after the next new block. */
#include "tls/provider/gcm.h"

#include <string.h>

enum { USUAL_IV = 12, LARGEST_RECORD = (16 << 10) + 256 };
#define MAX_TEXT_BYTES ((UINT64_C(1) << 36) - 32)
#define MAX_AAD_BYTES (UINT64_C(1) << 61)

static const uint8_t zeros[BLOCK];

void gcm_drop_keys(struct gcm *gcm) {
    prepared_drop(&gcm->whole);
    prepared_drop(&gcm->ghash);
    prepared_drop(&gcm->keystream.prepared);
    gcm->has_h = false;
}

void gcm_disown_keys(struct gcm *gcm) {
    gcm->whole = gcm->ghash = gcm->keystream.prepared = (struct prepared){0};
}

void gcm_begin(struct gcm *gcm, bool encrypting, const uint8_t *iv, size_t iv_len) {
    gcm->phase = GCM_HOLDING;
    gcm->encrypting = encrypting;
    memcpy(gcm->iv, iv, iv_len);
    gcm->iv_len = iv_len;
    gcm->aad_len = gcm->text_len = 0;
}

/* ---- GHASH in pieces */

static void add_block(uint8_t *to, const uint8_t *block) {
    for (size_t i = 0; i < BLOCK; i++) {
        to[i] ^= block[i];
    }
}

static void restart_hash(struct gcm *gcm) {
    memset(gcm->hash, 0, BLOCK);
    gcm->unhashed_len = gcm->blocks_until_correction = 0;
}

static bool hash_blocks(struct gcm *gcm, const uint8_t *data, size_t len) {
    for (size_t step; len > 0; data += step, len -= step) {
        step =
            gcm->blocks_until_correction ? BLOCK : smaller(len, gcm->secret.provider->piece_bytes);
        uint8_t start[BLOCK];
        memcpy(start, gcm->hash, BLOCK);
        cb_job job = {.in = data,
                      .in_len = step,
                      .out = gcm->hash,
                      .out_len = BLOCK,
                      .iv = start,
                      .iv_len = BLOCK};
        if (!symmetric_run(gcm->secret.provider, &gcm->ghash, CB_OP(CB_GHASH, 0),
                           (cb_bytes){gcm->h, BLOCK}, &job)) {
            return false;
        }
        if (gcm->blocks_until_correction == 1) {
            add_block(gcm->hash, gcm->correction);
        }
        gcm->blocks_until_correction -= gcm->blocks_until_correction > 0;
    }
    return true;
}

static bool hash_bytes(struct gcm *gcm, const uint8_t *data, size_t len) {
    for (size_t step; len > 0; data += step, len -= step) {
        if (!gcm->unhashed_len && len >= BLOCK) {
            step = len - len % BLOCK;
            if (!hash_blocks(gcm, data, step)) {
                return false;
            }
            continue;
        }
        step = smaller(len, BLOCK - gcm->unhashed_len);
        memcpy(gcm->unhashed + gcm->unhashed_len, data, step);
        gcm->unhashed_len = (gcm->unhashed_len + step) % BLOCK;
        if (!gcm->unhashed_len && !hash_blocks(gcm, gcm->unhashed, BLOCK)) {
            return false;
        }
    }
    return true;
}

static bool hash_padding(struct gcm *gcm) {
    return hash_bytes(gcm, zeros, (BLOCK - gcm->unhashed_len) % BLOCK);
}

static bool hash_lengths(struct gcm *gcm, uint64_t first, uint64_t second) {
    uint8_t lengths[BLOCK];
    store_be(lengths, 8, 8 * first);
    store_be(lengths + 8, 8, 8 * second);
    return hash_padding(gcm) && hash_blocks(gcm, lengths, BLOCK);
}

/* ---- Turning to streaming */

static bool encrypt_counter(struct gcm *gcm, uint8_t out[BLOCK]) {
    return keystream_apply(&gcm->keystream, &gcm->secret, zeros, out, BLOCK);
}

/* Finds H and the tag's mask, and leaves the keystream at the start of the text. */
static bool start_keystream(struct gcm *gcm) {
    uint8_t *counter = gcm->keystream.counter;
    gcm->keystream.low_32_only = true;
    gcm->keystream.used = 0;
    memset(counter, 0, BLOCK);
    if (!gcm->has_h && !encrypt_counter(gcm, gcm->h)) {
        return false;
    }
    gcm->has_h = true;
    restart_hash(gcm);
    if (gcm->iv_len == USUAL_IV) {
        memcpy(counter, gcm->iv, USUAL_IV);
        store_be(counter + USUAL_IV, 4, 1);
    } else if (hash_bytes(gcm, gcm->iv, gcm->iv_len) && hash_lengths(gcm, 0, gcm->iv_len)) {
        memcpy(counter, gcm->hash, BLOCK);
        restart_hash(gcm);
    } else {
        return false;
    }
    return encrypt_counter(gcm, gcm->tag_mask);
}

static bool resume_from_tag(struct gcm *gcm) {
    if (!hash_lengths(gcm, gcm->aad_len, gcm->text_len)) {
        return false;
    }
    memcpy(gcm->correction, gcm->hash, BLOCK);
    add_block(gcm->correction, gcm->tag);
    add_block(gcm->correction, gcm->tag_mask);
    restart_hash(gcm);

    /* The correction already covers the bytes of a partial block, so zeros take their place. */
    const size_t partial = gcm->text_len % BLOCK;
    memset(gcm->unhashed, 0, BLOCK);
    gcm->unhashed_len = partial;
    gcm->blocks_until_correction = partial ? 2 : 1;

    uint8_t *count = gcm->keystream.counter + USUAL_IV, skipped[BLOCK];
    store_be(count, 4, load_be32(count) + gcm->text_len / BLOCK);
    return keystream_apply(&gcm->keystream, &gcm->secret, zeros, skipped, partial);
}

static bool start_streaming(struct gcm *gcm) {
    if (gcm->phase != GCM_STREAMING) {
        if (!start_keystream(gcm) ||
            !(gcm->phase == GCM_ONE_JOB ? resume_from_tag(gcm)
                                        : hash_bytes(gcm, gcm->held_aad, gcm->aad_len))) {
            return false;
        }
        gcm->phase = GCM_STREAMING;
    }
    return true;
}

/* ---- The message */

bool gcm_add_aad(struct gcm *gcm, const uint8_t *aad, size_t len) {
    if (gcm->text_len || len > MAX_AAD_BYTES - gcm->aad_len) {
        return REFUSE(INVALID_AAD);
    }
    if (gcm->phase == GCM_HOLDING && gcm->aad_len + len <= GCM_HELD_AAD) {
        memcpy(gcm->held_aad + gcm->aad_len, aad, len);
    } else if (!start_streaming(gcm) || !hash_bytes(gcm, aad, len)) {
        return false;
    }
    gcm->aad_len += len;
    return true;
}

static cb_status run_as_one_job(struct gcm *gcm, const uint8_t *in, uint8_t *out, size_t len) {
    cb_job job = {.in = in,
                  .in_len = len,
                  .out = out,
                  .out_len = len,
                  .iv = gcm->iv,
                  .iv_len = gcm->iv_len,
                  .aad = gcm->held_aad,
                  .aad_len = gcm->aad_len,
                  .tag = gcm->tag,
                  .tag_len = BLOCK};
    const cb_op op = AES_OP(gcm->encrypting ? CB_AES_GCM_ENC : CB_AES_GCM_DEC, &gcm->secret);
    const cb_status status =
        symmetric_try(gcm->secret.provider, &gcm->whole, op, AES_BYTES(&gcm->secret), &job);
    if (status == CB_OK) {
        gcm->phase = GCM_ONE_JOB;
        gcm->text_len = len;
    }
    return status;
}

static bool stream_text(struct gcm *gcm, const uint8_t *in, uint8_t *out, size_t len) {
    if (!start_streaming(gcm) || (!gcm->text_len && !hash_padding(gcm))) {
        return false;
    }
    gcm->text_len += len;
    for (size_t step; len > 0; in += step, out += step, len -= step) {
        step = smaller(len, gcm->secret.provider->piece_bytes);
        if ((!gcm->encrypting && !hash_bytes(gcm, in, step)) ||
            !keystream_apply(&gcm->keystream, &gcm->secret, in, out, step) ||
            (gcm->encrypting && !hash_bytes(gcm, out, step))) {
            return false;
        }
    }
    return true;
}

bool gcm_add_text(struct gcm *gcm, const uint8_t *in, uint8_t *out, size_t len,
                  const uint8_t *likely_tag) {
    /* A tag that does not match makes the library wipe the output, yet it may only mean that more
     * text follows. So a decryption in place works from this copy. */
    static _Thread_local uint8_t saved_ciphertext[LARGEST_RECORD];
    if (len == 0) {
        return true;
    }
    if (len > MAX_TEXT_BYTES - gcm->text_len) {
        return REFUSE(INVALID_INPUT_LENGTH);
    }
    in = resolve_overlap(in, out, len);
    if (gcm->phase == GCM_HOLDING && len <= CB_MAX_MESSAGE_BYTES &&
        (gcm->encrypting || (likely_tag && (in != out || len <= LARGEST_RECORD)))) {
        if (!gcm->encrypting) {
            memcpy(gcm->tag, likely_tag, BLOCK);
            in = in == out ? memcpy(saved_ciphertext, in, len) : in;
        }
        const cb_status status = run_as_one_job(gcm, in, out, len);
        if (status != CB_UNSUPPORTED && status != CB_AUTH_FAILED) {
            return status == CB_OK;
        }
    }
    return stream_text(gcm, in, out, len);
}

bool gcm_end(struct gcm *gcm, uint8_t tag[BLOCK]) {
    if (gcm->phase != GCM_ONE_JOB) {
        if (!start_streaming(gcm) || !hash_lengths(gcm, gcm->aad_len, gcm->text_len)) {
            return false;
        }
        memcpy(gcm->tag, gcm->hash, BLOCK);
        add_block(gcm->tag, gcm->tag_mask);
    }
    memcpy(tag, gcm->tag, BLOCK);
    return true;
}
