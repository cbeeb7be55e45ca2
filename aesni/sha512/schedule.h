/* The message schedule, on a vector of 64-bit words. */
#ifndef AESNI_SHA512_SCHEDULE_H
#define AESNI_SHA512_SCHEDULE_H

#include "aesni/sha512/compress.h"
#include "aesni/vector/blocks.h"
#include "aesni/vector/limbs.h"

INLINE limb_vec xor3(limb_vec a, limb_vec b, limb_vec c) {
    return (limb_vec)vec_xor3((vec)a, (vec)b, (vec)c);
}

/* To the right. Compilers make one instruction of it where there is one. */
INLINE limb_vec rotate(limb_vec a, int bits) {
    if (VEC_BYTES < 64 && bits == 8) {
        return (limb_vec)vec_shuffle8((vec)a, vec_constant(0x080f0e0d0c0b0a09, 0x0007060504030201));
    }
    return a >> bits | a << (64 - bits);
}

INLINE limb_vec from_big_endian(vec bytes) {
    return (limb_vec)vec_shuffle8(bytes, vec_constant(0x08090a0b0c0d0e0f, 0x0001020304050607));
}

/* A word, from those that came 16, 15, 7 and 2 before it. */
INLINE limb_vec next_word(limb_vec w16, limb_vec w15, limb_vec w7, limb_vec w2) {
    limb_vec old = w16 + w7 + xor3(rotate(w15, 1), rotate(w15, 8), w15 >> 7);
    PIN(old);
    return old + xor3(rotate(w2, 19), rotate(w2, 61), w2 >> 6);
}

#endif
