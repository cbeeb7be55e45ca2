/* Names are those of RFC 7748, section 5. */
#include "x25519.h"

#include "field.h"

static const u256 p = U256(0x7fffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff,
                           0xffffffff, 0xffffffed);

enum { BITS = 255, A24 = (486662 - 2) / 4 };

const uint8_t x25519_base_point[X25519_BYTES] = {9};

/* The point whose u is x/z. Keeping the fraction puts off all division until the end. */
typedef struct point {
    element x, z;
} point;

/* Ignores bit 255. */
static u256 decode_u_coordinate(const uint8_t bytes[X25519_BYTES]) {
    u256 u = u256_from_little_endian(bytes, X25519_BYTES);
    u.digit[7] &= 0x7fffffff;
    return u;
}

/* Clears bits 0, 1, 2 and 255, and sets bit 254. */
static u256 decode_scalar(const uint8_t bytes[X25519_BYTES]) {
    u256 k = u256_from_little_endian(bytes, X25519_BYTES);
    k.digit[0] &= 0xfffffff8;
    k.digit[7] &= 0x7fffffff;
    k.digit[7] |= 0x40000000;
    return k;
}

/* Adds p2 to p3, and doubles p2. The difference of the two points has x1 as its u. */
static void ladder_step(element x1, element a24, point *p2, point *p3) {
    const element a = add(p2->x, p2->z);
    const element aa = square(a);
    const element b = subtract(p2->x, p2->z);
    const element bb = square(b);
    const element e = subtract(aa, bb);
    const element c = add(p3->x, p3->z);
    const element d = subtract(p3->x, p3->z);
    const element da = multiply(d, a);
    const element cb = multiply(c, b);
    p3->x = square(add(da, cb));
    p3->z = multiply(x1, square(subtract(da, cb)));
    p2->x = multiply(aa, bb);
    p2->z = multiply(e, add(aa, multiply(a24, e)));
}

/* Montgomery's ladder. If the bits of k so far make m, then p2 is m times the point, and p3 is
 * m + 1 times it. The RFC swaps the two where this branches, so as to hide k. */
void x25519(const uint8_t scalar[X25519_BYTES], const uint8_t u[X25519_BYTES],
            uint8_t out[X25519_BYTES]) {
    const field f = field_modulo(p);
    const element zero = element_of_small(&f, 0), one = element_of_small(&f, 1);
    const element a24 = element_of_small(&f, A24);
    const element x1 = element_of(&f, decode_u_coordinate(u));
    const u256 k = decode_scalar(scalar);

    point p2 = {one, zero}, p3 = {x1, one};
    for (int t = BITS - 1; t >= 0; t--) {
        if (u256_bit(k, t)) {
            ladder_step(x1, a24, &p3, &p2);
        } else {
            ladder_step(x1, a24, &p2, &p3);
        }
    }
    u256_to_little_endian(value_of(multiply(p2.x, invert(p2.z))), out, X25519_BYTES);
}
