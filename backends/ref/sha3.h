/* SHA-3 and SHAKE (FIPS 202), which ML-KEM is built on. All are one sponge: it absorbs any number
 * of bytes, and then any number can be squeezed out. */
#ifndef REF_SHA3_H
#define REF_SHA3_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sponge {
    size_t rate;      /* how many of the state's 200 bytes take input and give output */
    uint8_t suffix;   /* the bits that tell SHA-3 from SHAKE, and the first bit of padding */
    uint64_t a[5][5]; /* the lanes, by x and then y */
    size_t position;  /* of the next byte, up to `rate` */
    bool is_squeezing;
} sponge;

/* Empty sponges, to be copied. A SHA-3 digest is the first 32 or 64 bytes that come out. */
extern const sponge sha3_256, sha3_512, shake128, shake256;

void sponge_absorb(sponge *state, const uint8_t *data, size_t len);
void sponge_squeeze(sponge *state, uint8_t *out, size_t len);

#endif
