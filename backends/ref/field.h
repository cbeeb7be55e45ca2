/* Numbers of 256 bits, and arithmetic on them modulo a prime. Poly1305, X25519, P-256 and ECDSA all
 * use it. Everything is passed by value, so that a formula can be written as it is printed. */
#ifndef REF_FIELD_H
#define REF_FIELD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { U256_BITS = 256, U256_BYTES = 32, U256_DIGITS = 8 };

typedef struct u256 {
    uint32_t digit[U256_DIGITS]; /* least significant first */
} u256;

/* A constant as the standards print it, with its most significant word first. */
#define U256(d7, d6, d5, d4, d3, d2, d1, d0)                                                       \
    {                                                                                              \
        {                                                                                          \
            d0, d1, d2, d3, d4, d5, d6, d7                                                         \
        }                                                                                          \
    }

/* `len` is at most U256_BYTES. A number that is too long for it loses its top. */
u256 u256_from_big_endian(const uint8_t *bytes, size_t len);
u256 u256_from_little_endian(const uint8_t *bytes, size_t len);
void u256_to_big_endian(u256 x, uint8_t *bytes, size_t len);
void u256_to_little_endian(u256 x, uint8_t *bytes, size_t len);

bool u256_bit(u256 x, int index);
bool u256_is_below(u256 a, u256 b);

/* The integers modulo an odd prime p. */
typedef struct field {
    u256 p;
    uint32_t minus_inverse; /* -1/p mod 2^32 */
    u256 r_squared;         /* R^2 mod p, where R is 2^256 */
} field;

field field_modulo(u256 p);

/* An element x is held as xR mod p. A product can then be reduced without dividing by p. */
typedef struct element {
    const field *field;
    u256 times_r;
} element;

/* x mod p, for any x. The field must outlive the element. */
element element_of(const field *f, u256 x);
element element_of_small(const field *f, uint32_t x);

/* From 0 to p - 1. */
u256 value_of(element a);

bool is_zero(element a);
bool are_equal(element a, element b);

element add(element a, element b);
element subtract(element a, element b);
element multiply(element a, element b);
element square(element a);
element invert(element a); /* 0 for 0 */

#endif
