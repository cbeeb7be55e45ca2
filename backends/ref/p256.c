#include "p256.h"

const u256 p256_p = U256(0xffffffff, 0x00000001, 0x00000000, 0x00000000, 0x00000000, 0xffffffff,
                         0xffffffff, 0xffffffff);
const u256 p256_n = U256(0xffffffff, 0x00000000, 0xffffffff, 0xffffffff, 0xbce6faad, 0xa7179e84,
                         0xf3b9cac2, 0xfc632551);
static const u256 b = U256(0x5ac635d8, 0xaa3a93e7, 0xb3ebbd55, 0x769886bc, 0x651d06b0, 0xcc53b0f6,
                           0x3bce3c3e, 0x27d2604b);
static const u256 g_x = U256(0x6b17d1f2, 0xe12c4247, 0xf8bce6e5, 0x63a440f2, 0x77037d81, 0x2deb33a0,
                             0xf4a13945, 0xd898c296);
static const u256 g_y = U256(0x4fe342e2, 0xfe1a7f9b, 0x8ee7eb4a, 0x7c0f9e16, 0x2bce3357, 0x6b315ece,
                             0xcbb64068, 0x37bf51f5);

enum { UNCOMPRESSED = 0x04 };

static element twice(element a) {
    return add(a, a);
}

static element thrice(element a) {
    return add(twice(a), a);
}

static p256_point point_at(const field *mod_p, u256 x, u256 y) {
    return (p256_point){element_of(mod_p, x), element_of(mod_p, y), element_of_small(mod_p, 1)};
}

static p256_point infinity(const field *mod_p) {
    const element zero = element_of_small(mod_p, 0);
    return (p256_point){zero, element_of_small(mod_p, 1), zero};
}

p256_point p256_generator(const field *mod_p) {
    return point_at(mod_p, g_x, g_y);
}

/* SP 800-56A, section 5.6.2.3.4. As n is prime, every point of the curve has the right order. */
bool p256_decode(const field *mod_p, const uint8_t bytes[P256_POINT_BYTES], p256_point *point) {
    const u256 x = u256_from_big_endian(bytes + 1, P256_BYTES);
    const u256 y = u256_from_big_endian(bytes + 1 + P256_BYTES, P256_BYTES);
    *point = point_at(mod_p, x, y);
    const element cube = multiply(square(point->x), point->x);
    const element right_side = add(subtract(cube, thrice(point->x)), element_of(mod_p, b));
    return bytes[0] == UNCOMPRESSED && u256_is_below(x, p256_p) && u256_is_below(y, p256_p) &&
           are_equal(square(point->y), right_side);
}

u256 p256_x(p256_point point) {
    return value_of(multiply(point.x, invert(point.z)));
}

static u256 p256_y(p256_point point) {
    return value_of(multiply(point.y, invert(point.z)));
}

/* The line through two points meets the curve once more, and their sum is the mirror image of that
 * place (SEC 1, section 2.2.1). If the line's slope is m, the sum is at
 *
 *     x3 = m^2 - x1 - x2        y3 = m (x1 - x3) - y1
 *
 * Here m is u/v, and both points have the denominator z. So x3 is w / (v^2 z), for the w below. */
static p256_point sum_along(element u, element v, p256_point p1, element x2) {
    const element v2 = square(v), v3 = multiply(v2, v);
    const element w = subtract(multiply(square(u), p1.z), multiply(v2, add(p1.x, x2)));
    return (p256_point){
        .x = multiply(v, w),
        .y = subtract(multiply(u, subtract(multiply(v2, p1.x), w)), multiply(v3, p1.y)),
        .z = multiply(v3, p1.z),
    };
}

/* The line is the tangent, whose slope is (3x^2 - 3) / 2y. Infinity's z stays 0. */
static p256_point doubled(p256_point point) {
    const element u = thrice(subtract(square(point.x), square(point.z)));
    const element v = twice(multiply(point.y, point.z));
    return sum_along(u, v, point, point.x);
}

/* The same point, with its fractions' tops and bottom multiplied by `factor`. */
static p256_point expanded(p256_point point, element factor) {
    return (p256_point){multiply(point.x, factor), multiply(point.y, factor),
                        multiply(point.z, factor)};
}

p256_point p256_add(p256_point p1, p256_point p2) {
    if (is_zero(p1.z)) {
        return p2;
    }
    if (is_zero(p2.z)) {
        return p1;
    }
    const p256_point q1 = expanded(p1, p2.z), q2 = expanded(p2, p1.z); /* one denominator */
    if (are_equal(q1.x, q2.x)) {                                       /* equal, or opposite */
        return are_equal(q1.y, q2.y) ? doubled(p1) : infinity(p1.z.field);
    }
    return sum_along(subtract(q2.y, q1.y), subtract(q2.x, q1.x), q1, q2.x);
}

/* Double and add, from the top bit down. */
p256_point p256_multiply(u256 k, p256_point point) {
    p256_point product = infinity(point.z.field);
    for (int i = U256_BITS - 1; i >= 0; i--) {
        product = doubled(product);
        if (u256_bit(k, i)) {
            product = p256_add(product, point);
        }
    }
    return product;
}

void p256_public_key(const uint8_t d[P256_BYTES], uint8_t q[P256_POINT_BYTES]) {
    const field mod_p = field_modulo(p256_p);
    const p256_point point =
        p256_multiply(u256_from_big_endian(d, P256_BYTES), p256_generator(&mod_p));
    q[0] = UNCOMPRESSED;
    u256_to_big_endian(p256_x(point), q + 1, P256_BYTES);
    u256_to_big_endian(p256_y(point), q + 1 + P256_BYTES, P256_BYTES);
}

bool p256_ecdh(const uint8_t d[P256_BYTES], const uint8_t peer[P256_POINT_BYTES],
               uint8_t z[P256_BYTES]) {
    const field mod_p = field_modulo(p256_p);
    p256_point q;
    if (!p256_decode(&mod_p, peer, &q)) {
        return false;
    }
    const p256_point shared = p256_multiply(u256_from_big_endian(d, P256_BYTES), q);
    u256_to_big_endian(p256_x(shared), z, P256_BYTES);
    return true;
}
