/* Poly1305 on 64-bit words, as the AEAD uses it: every block has 16 bytes, padded with zeros. */
#ifndef AESNI_CHACHA_POLY1305_H
#define AESNI_CHACHA_POLY1305_H

#include "aesni/job.h"
#include "aesni/vector/block.h"

#include <stdbool.h>

enum { POLY_BLOCK = 16 };
#define CLAMP_LOW UINT64_C(0x0ffffffc0fffffff)
#define CLAMP_HIGH UINT64_C(0x0ffffffc0ffffffc)

/* The accumulator is h0 + 2^64 h1 + 2^128 h2, with h2 at most 4 between blocks. Since 4 divides r1,
 * 2^128 r1 is congruent to 5 r1 / 4, which is `folded_r1`. */
struct poly1305 {
    uint64_t h0, h1, h2;
    uint64_t r0, r1, folded_r1;
};

INLINE struct poly1305 poly1305_start(const uint8_t *key) {
    const uint64_t r1 = load_bytes(key + 8, 8) & CLAMP_HIGH;
    return (struct poly1305){
        .r0 = load_bytes(key, 8) & CLAMP_LOW, .r1 = r1, .folded_r1 = r1 + (r1 >> 2)};
}

/* Assembly, because compilers spend half as many instructions again on the carries. The words of r
 * are below 2^60 and h2 is at most 6, so no sum of high halves reaches 2^64. */
INLINE void poly1305_block(struct poly1305 *mac, uint64_t low, uint64_t high) {
    uint64_t h0 = mac->h0, h1 = mac->h1, h2 = mac->h2;
    uint64_t middle, top, carried;
    __asm__("add %[low], %[h0]; adc %[high], %[h1]; adc $1, %[h2]"
            : [h0] "+&r"(h0), [h1] "+&r"(h1), [h2] "+r"(h2)
            : [low] "rm"(low), [high] "rm"(high)
            : "cc");
    __asm__("mov %[r1], %%rax; mul %[h0]; mov %%rax, %[middle]; mov %%rdx, %[top];"
            "mov %[r0], %%rax; mul %[h0]; mov %%rax, %[h0]; mov %%rdx, %[carried];"
            "mov %[folded], %%rax; mul %[h1]; add %%rax, %[h0]; adc %%rdx, %[carried];"
            "mov %[r0], %%rax; mul %[h1]; add %%rax, %[middle]; adc %%rdx, %[top];"
            "mov %[folded], %[h1]; imul %[h2], %[h1]; imul %[r0], %[h2];"
            "add %[carried], %[h1]; add %[middle], %[h1]; adc %[top], %[h2];"
            /* What lies above bit 130 comes back, five times over. */
            "mov %[h2], %%rax; mov %[h2], %%rdx; and $-4, %%rax; shr $2, %%rdx; and $3, %[h2];"
            "add %%rdx, %%rax; add %%rax, %[h0]; adc $0, %[h1]; adc $0, %[h2]"
            : [h0] "+&r"(h0), [h1] "+&r"(h1), [h2] "+&r"(h2), [middle] "=&r"(middle),
              [top] "=&r"(top), [carried] "=&r"(carried)
            : [r0] "rm"(mac->r0), [r1] "rm"(mac->r1), [folded] "rm"(mac->folded_r1)
            : "rax", "rdx", "cc");
    mac->h0 = h0, mac->h1 = h1, mac->h2 = h2;
}

INLINE void poly1305_whole_block(struct poly1305 *mac, const uint8_t *data) {
    poly1305_block(mac, load_bytes(data, 8), load_bytes(data + 8, 8));
}

INLINE void poly1305_absorb(struct poly1305 *mac, const uint8_t *data, size_t len) {
    for (; len >= POLY_BLOCK; data += POLY_BLOCK, len -= POLY_BLOCK) {
        poly1305_whole_block(mac, data);
    }
    if (len > 8) {
        poly1305_block(mac, load_bytes(data, 8), load_bytes(data + len - 8, 8) >> 8 * (16 - len));
    } else if (len) {
        poly1305_block(mac, (uint64_t)block_load_start(data, len)[0], 0);
    }
}

/* The accumulator is below 2p. It is at least p if adding 5 carries into bit 130, and then the
 * low 128 bits of that sum are those of the remainder. */
INLINE void poly1305_tag(const struct poly1305 *mac, const uint8_t *key, uint8_t *tag) {
    uint64_t h0 = mac->h0, h1 = mac->h1, excess = mac->h2, scratch = h1;
    __asm__("cmp $-5, %[h0]; sbb $-1, %[scratch]; sbb $-1, %[excess];"
            "shr $2, %[excess]; lea (%[excess], %[excess], 4), %[excess];"
            "add %[s0], %[h0]; adc %[s1], %[h1]; add %[excess], %[h0]; adc $0, %[h1]"
            : [h0] "+&r"(h0), [h1] "+&r"(h1), [excess] "+&r"(excess), [scratch] "+&r"(scratch)
            : [s0] "rm"(load_bytes(key + 16, 8)), [s1] "rm"(load_bytes(key + 24, 8))
            : "cc");
    memcpy(tag, &h0, 8);
    memcpy(tag + 8, &h1, 8);
}

INLINE void poly1305_finish(struct poly1305 *mac, const uint8_t *key, struct aesni_job *job) {
    poly1305_block(mac, job->aad_len, job->len);
    poly1305_tag(mac, key, job->tag);
}

INLINE const uint8_t *ciphertext(const struct aesni_job *job, bool encrypting) {
    return encrypting ? job->out : job->in;
}

INLINE void authenticate(struct aesni_job *job, const uint8_t *key, bool encrypting) {
    struct poly1305 mac = poly1305_start(key);
    poly1305_absorb(&mac, job->aad, job->aad_len);
    poly1305_absorb(&mac, ciphertext(job, encrypting), job->len);
    poly1305_finish(&mac, key, job);
}

#endif
