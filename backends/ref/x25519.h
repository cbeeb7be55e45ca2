/* X25519 (RFC 7748): Diffie-Hellman on the curve v^2 = u^3 + 486662 u^2 + u, modulo 2^255 - 19. */
#ifndef REF_X25519_H
#define REF_X25519_H

#include <stdint.h>

enum { X25519_BYTES = 32 };

extern const uint8_t x25519_base_point[X25519_BYTES];

/* The u-coordinate of a multiple of a point. Any bytes are valid, and `out` may equal either. */
void x25519(const uint8_t scalar[X25519_BYTES], const uint8_t u[X25519_BYTES],
            uint8_t out[X25519_BYTES]);

#endif
