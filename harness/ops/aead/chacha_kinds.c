/* Kinds of batch for ChaCha20-Poly1305. Each chooses a ciphertext, and gives the message for it. */
#include <openssl/evp.h>

#include "harness/ops/cipher/aes.h"
#include "harness/ops/numbers.h"

enum { CHACHA_BLOCK = 64, POLY_BLOCK = 16, NONCE_BYTES = 12 };

/* By libcrypto, in place. Block 0 is Poly1305's key, and the message starts at 1. */
static void add_key_stream(const struct job *job, uint8_t first_block, uint8_t *data, size_t len) {
    uint8_t start[4 + NONCE_BYTES] = {first_block};
    memcpy(start + 4, job->fields[IV].data, NONCE_BYTES);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    libcrypto_must(context &&
                   EVP_EncryptInit(context, EVP_chacha20(), job->key->secret.data, start) &&
                   EVP_EncryptUpdate(context, data, &(int){0}, data, (int)len));
    EVP_CIPHER_CTX_free(context);
}

static void find_r(const struct job *job, uint8_t r[POLY_BLOCK]) {
    memset(r, 0, POLY_BLOCK);
    add_key_stream(job, 0, r, POLY_BLOCK);
    for (size_t i = 0; i < POLY_BLOCK; i++) {
        r[i] &= i % 4 == 3 ? 0x0f : i % 4 == 0 && i > 0 ? 0xfc : 0xff;
    }
}

/* The count passes 2^8 blocks, and now and then 2^16, beside a nonce that a stray carry would
 * change all through. No message is long enough to pass 2^32. */
void block_counter(struct generator *g) {
    for (size_t i = 0; i < 3; i++) {
        const size_t blocks = g->round % 64 == 7 && i == 0 ? 1 << 16
                              : i == 2                     ? between(g, 1, 64)
                                                           : 1 << 8;
        struct job *job =
            add_job(g, CHACHA_BLOCK * blocks - 1 + between(g, 0, 20 * (size_t)CHACHA_BLOCK));
        memset((uint8_t *)job->fields[IV].data, 0xff, 4 * (3 - (i + g->round) % 3));
    }
}

/* r comes from the key and the nonce, so it is the largest of some tries, in each of its words. */
static void give_full_limbs(struct generator *g, struct job *job) {
    uint8_t *nonce = (uint8_t *)job->fields[IV].data, best[NONCE_BYTES], r[POLY_BLOCK];
    for (int tries = 0, largest = -1; tries < 256; tries++) {
        prng_fill(&g->prng, nonce, NONCE_BYTES);
        find_r(job, r);
        const int size = r[3] + r[7] + r[11] + 2 * r[15];
        if (size > largest) {
            largest = size;
            memcpy(best, nonce, NONCE_BYTES);
        }
    }
    memcpy(nonce, best, NONCE_BYTES);
    memset((uint8_t *)job->fields[AAD].data, 0xff, job->fields[AAD].len);
    memset((uint8_t *)job->fields[IN].data, 0xff, job->fields[IN].len);
}

static BIGNUM *little_endian(struct generator *g, const uint8_t *bytes) {
    BIGNUM *number = BN_lebin2bn(bytes, POLY_BLOCK, number_of_word(g, 0));
    libcrypto_must(number != NULL);
    return number;
}

/* Solves for the last block of the ciphertext, so that the accumulator is `target` after it, or
 * after the lengths. One solution in four fits a block, so the block before is drawn until one
 * does. */
static void aim_accumulator(struct generator *g, struct job *job, const BIGNUM *target,
                            bool after_lengths) {
    const BIGNUM *p = number_minus(g, number_power_of_two(g, 130), 5),
                 *mark = number_power_of_two(g, 128);
    uint8_t *text = (uint8_t *)job->fields[IN].data, bytes[POLY_BLOCK];
    const size_t last = job->fields[IN].len - POLY_BLOCK;
    job->fields[AAD].len = 0;
    find_r(job, bytes);
    const BIGNUM *r = little_endian(g, bytes), *inverse = number_inverse(g, r, p);
    const BIGNUM *sum = number_product(g, target, inverse);
    if (after_lengths) {
        const BIGNUM *lengths =
            number_product(g, number_of_word(g, job->fields[IN].len), number_power_of_two(g, 64));
        sum = number_product(g, number_difference(g, sum, number_sum(g, lengths, mark)), inverse);
    }
    for (bool fits = false; !fits;) {
        BN_CTX_start(g->pool);
        prng_fill(&g->prng, text + last - POLY_BLOCK, POLY_BLOCK);
        const BIGNUM *h = number_of_word(g, 0);
        for (size_t at = 0; at < last; at += POLY_BLOCK) {
            h = number_reduce(
                g,
                number_product(
                    g, number_sum(g, h, number_sum(g, little_endian(g, text + at), mark)), r),
                p);
        }
        const BIGNUM *solved =
            number_reduce(g, number_difference(g, sum, number_sum(g, h, mark)), p);
        fits = BN_bn2lebinpad(solved, text + last, POLY_BLOCK) == POLY_BLOCK;
        BN_CTX_end(g->pool);
    }
}

/* An accumulator of 0 to 4 is 2^130 - 5 or more until its last reduction. */
void poly1305_edges(struct generator *g) {
    static const int limbs[] = {26, 44, 64, 32};
    const size_t count = g->round % 2 ? 18 : 6,
                 common = between(g, 2, g->round % 4 == 3 ? 130 : 24);
    for (size_t i = 0; i < count; i++) {
        struct job *job = add_job(
            g, POLY_BLOCK * (g->round % 3 == 1 ? common : between(g, 2, i % 3 == 1 ? 130 : 24)));
        if (i % 3 == 1) {
            give_full_limbs(g, job);
        } else {
            const BIGNUM *near = number_minus(g, number_power_of_two(g, 130),
                                              1 + (i / 3 + g->round) % 5 + 5 * (i % 2));
            aim_accumulator(g, job,
                            i % 3 == 0 || one_in(g, 2) ? near : number_draw(g, 130, PICK(g, limbs)),
                            i % 3 == 0 || one_in(g, 2));
        }
        add_key_stream(job, 1, (uint8_t *)job->fields[IN].data, job->fields[IN].len);
    }
    g->essential = 2;
}
