/* Unsigned integers by the pencil-and-paper methods, in base 2^32 (Knuth, The Art of Computer
 * Programming, section 4.3.1). A result may be the same object as an operand. */
#ifndef REF_BIGNUM_H
#define REF_BIGNUM_H

#include <stddef.h>
#include <stdint.h>

enum {
    BIGNUM_MAX_OPERAND_BITS = 8192,
    /* The product of two operands, and one digit more for division to scale it. */
    BIGNUM_MAX_DIGITS = 2 * BIGNUM_MAX_OPERAND_BITS / 32 + 1
};

typedef struct bignum {
    size_t len;                        /* without leading zeros, so 0 for zero */
    uint32_t digit[BIGNUM_MAX_DIGITS]; /* least significant first */
} bignum;

/* Big-endian bytes, with any number of leading zeros: RFC 8017's OS2IP and I2OSP. */
void bignum_from_bytes(bignum *x, const uint8_t *bytes, size_t len);
void bignum_to_bytes(const bignum *x, uint8_t *bytes, size_t len);

void bignum_add(bignum *sum, const bignum *a, const bignum *b);
void bignum_subtract(bignum *difference, const bignum *a, const bignum *b); /* a >= b */
void bignum_multiply(bignum *product, const bignum *a, const bignum *b);

/* The modulus is anything but zero. */
void bignum_mod(bignum *remainder, const bignum *a, const bignum *modulus);
void bignum_mod_multiply(bignum *product, const bignum *a, const bignum *b, const bignum *modulus);
void bignum_mod_power(bignum *power, const bignum *base, const bignum *exponent,
                      const bignum *modulus);

#endif
