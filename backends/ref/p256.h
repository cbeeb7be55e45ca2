/* The curve P-256 (NIST SP 800-186), y^2 = x^3 - 3x + b modulo p, and Diffie-Hellman on it. */
#ifndef REF_P256_H
#define REF_P256_H

#include "field.h"

/* A number is big-endian. An encoded point is the byte 04, x and y (SEC 1, section 2.3.3). */
enum { P256_BYTES = 32, P256_POINT_BYTES = 1 + 2 * P256_BYTES };

/* p, and the number of points n, which is prime too. */
extern const u256 p256_p, p256_n;

/* The point (x/z, y/z), or the point at infinity if z is 0. Keeping the fractions puts off all
 * division until the end. */
typedef struct p256_point {
    element x, y, z;
} p256_point;

/* `mod_p` is field_modulo(p256_p). Decoding fails unless the bytes are a point of the curve. */
p256_point p256_generator(const field *mod_p);
bool p256_decode(const field *mod_p, const uint8_t bytes[P256_POINT_BYTES], p256_point *point);

p256_point p256_add(p256_point p1, p256_point p2);
p256_point p256_multiply(u256 k, p256_point point);

/* The point's x-coordinate. Infinity has none. */
u256 p256_x(p256_point point);

/* NIST SP 800-56A, sections 5.6.1.2 and 5.7.1.2. The private key d is from 1 to n - 1. An output
 * may overlap the inputs. ECDH fails if the peer's point is invalid. */
void p256_public_key(const uint8_t d[P256_BYTES], uint8_t q[P256_POINT_BYTES]);
bool p256_ecdh(const uint8_t d[P256_BYTES], const uint8_t peer[P256_POINT_BYTES],
               uint8_t z[P256_BYTES]);

#endif
