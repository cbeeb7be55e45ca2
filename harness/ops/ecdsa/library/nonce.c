#include "harness/ops/ecdsa/library/nonce.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "harness/ops/ecdh/p256.h"

/* A generator of RFC 6979. From `pad` on, it is laid out as the longest message that HMAC hashes.
 */
struct drbg {
    uint8_t k[HASH_BYTES];
    uint8_t outer[HASH_BLOCK], inner_digest[HASH_BYTES];
    uint8_t pad[HASH_BLOCK], v[HASH_BYTES], separator;
    uint8_t key[SCALAR_BYTES], digest[SCALAR_BYTES], fresh[HASH_BYTES];
};

struct drbgs {
    size_t count;
    struct drbg each[];
};

static void free_key(void *secret) {
    cb_wipe(secret, SCALAR_BYTES);
    free(secret);
}

cb_status nonce_keep_key(cb_key *key, const cb_key_material *material) {
    key->state = malloc(SCALAR_BYTES);
    if (!key->state) {
        return CB_NO_MEMORY;
    }
    memcpy(key->state, material->secret.data, SCALAR_BYTES);
    key->free_state = free_key;
    return CB_OK;
}

/* The RFC's bits2octets. A digest is public. */
static void reduce_digest(uint8_t reduced[SCALAR_BYTES], const uint8_t *digest, size_t len) {
    len = MIN(len, SCALAR_BYTES);
    memcpy(reduced + SCALAR_BYTES - len, digest, len);
    if (memcmp(reduced, p256_order, SCALAR_BYTES) >= 0) {
        for (int i = SCALAR_BYTES - 1, difference = 0; i >= 0; i--) {
            difference = reduced[i] - p256_order[i] - (difference < 0);
            reduced[i] = (uint8_t)difference;
        }
    }
}

cb_status nonce_add(struct op_batch *batch, const cb_job *job, cb_task *task, cb_error *error) {
    if (job->iv_len && !(batch->batch->flags & CB_ECDSA_FIXED_NONCE)) {
        return cb_fail(error, CB_BAD_IV,
                       "the library draws ECDSA's nonce, so the job must have no IV");
    }
    if (job->iv_len) {
        return is_p256_scalar(job->iv)
                   ? CB_OK
                   : cb_fail(error, CB_REJECTED,
                             "rejected: the nonce is 0, or not below the order of P-256");
    }
    struct drbgs *all = batch_scratch(batch, sizeof *all + batch->batch->count * sizeof *all->each);
    if (!all) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    struct drbg *g = &all->each[all->count++];
    memset(g->v, 1, sizeof g->v);
    memcpy(g->key, job->key->state, SCALAR_BYTES);
    reduce_digest(g->digest, job->in, job->in_len);
    task->iv = g->v;
    return CB_OK;
}

/* For each generator, the HMAC under K of V and the `more` bytes after it. That is the new V if
 * there are none, and otherwise the new K. */
static void hmac(sha256_batch *hash, struct drbg *first, size_t count, size_t more) {
    uint8_t *inner[MOST_AT_ONCE], *between[MOST_AT_ONCE], *outer[MOST_AT_ONCE],
        *result[MOST_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        struct drbg *g = &first[i];
        memset(g->pad + HASH_BYTES, 0x36, HASH_BLOCK - HASH_BYTES);
        memset(g->outer + HASH_BYTES, 0x5c, HASH_BLOCK - HASH_BYTES);
        for (size_t at = 0; at < HASH_BYTES; at++) {
            g->pad[at] = g->k[at] ^ 0x36;
            g->outer[at] = g->k[at] ^ 0x5c;
        }
        inner[i] = (uint8_t *)g + offsetof(struct drbg, pad);
        outer[i] = (uint8_t *)g + offsetof(struct drbg, outer);
        between[i] = g->inner_digest;
        result[i] = more ? g->k : g->v;
    }
    hash(inner, HASH_BLOCK + HASH_BYTES + more, between, count);
    hash(outer, HASH_BLOCK + HASH_BYTES, result, count);
}

/* Steps d to h of section 3.2, which leave the nonce in V. One in 2^32 is too large, and goes
 * again. */
static void generate(sha256_batch *hash, struct drbg *first, size_t count, size_t seed_len) {
    for (uint8_t separator = 0; separator < 2; separator++) {
        for (size_t i = 0; i < count; i++) {
            first[i].separator = separator;
        }
        hmac(hash, first, count, 1 + seed_len);
        hmac(hash, first, count, 0);
    }
    hmac(hash, first, count, 0);
    for (struct drbg *g = first; g < first + count; g++) {
        while (!is_p256_scalar(g->v)) {
            g->separator = 0;
            hmac(hash, g, 1, 1);
            hmac(hash, g, 1, 0);
            hmac(hash, g, 1, 0);
        }
    }
}

/* Asking the CPU is slow, so the answer is kept. */
static sha256_batch *fastest_hash(void **kept) {
    sha256_batch **hash = *kept;
    if (!hash && sha256_on_lanes) {
        hash = *kept = malloc(sizeof *hash);
        if (hash) {
            *hash = sha256_on_lanes();
        }
    }
    return hash && *hash ? *hash : portable_sha256;
}

cb_status nonce_draw(struct op_batch *batch, cb_error *error) {
    if (!batch->scratch_len) {
        return CB_OK;
    }
    struct drbgs *all = batch->scratch;
    const bool hedges = !(batch->batch->flags & CB_ECDSA_FIXED_NONCE);
    /* Drawn anew for each batch, so that a forked child shares none of it. */
    if (hedges && getentropy(all->each->fresh, HASH_BYTES) != 0) {
        return cb_fail(error, CB_DEVICE_ERROR, "no randomness for ECDSA's nonce: %s",
                       strerror(errno));
    }
    for (uint64_t i = 1; i < all->count; i++) { /* jobs that sign the same thing differ too */
        uint64_t counter;
        memcpy(all->each[i].fresh, all->each->fresh, HASH_BYTES);
        memcpy(&counter, all->each->fresh, sizeof counter);
        memcpy(all->each[i].fresh, &(uint64_t){counter + i}, sizeof counter);
    }
    for (size_t first = 0; first < all->count; first += MOST_AT_ONCE) {
        generate(fastest_hash(batch->kept), &all->each[first],
                 MIN(all->count - first, MOST_AT_ONCE),
                 2 * SCALAR_BYTES + (hedges ? HASH_BYTES : 0));
    }
    return CB_OK;
}
