/* Names are those of FIPS 186-5, section 6.4. Coordinates are modulo p; all else is modulo n. */
#include "ecdsa.h"

#include "bytes.h"

static u256 number_at(const uint8_t bytes[P256_BYTES]) {
    return u256_from_big_endian(bytes, P256_BYTES);
}

/* A digest that is longer than n gives its leftmost 256 bits, even if they start with zeros. */
static element from_digest(const field *mod_n, const uint8_t *digest, size_t len) {
    return element_of(mod_n, u256_from_big_endian(digest, smaller(len, P256_BYTES)));
}

/* 6.4.1: r is the x of kG, and s is (e + rd) / k. */
bool ecdsa_sign(const uint8_t private_key[P256_BYTES], const uint8_t nonce[P256_BYTES],
                const uint8_t *digest, size_t digest_len,
                uint8_t signature[ECDSA_SIGNATURE_BYTES]) {
    const field mod_p = field_modulo(p256_p), mod_n = field_modulo(p256_n);
    const element e = from_digest(&mod_n, digest, digest_len);
    const element d = element_of(&mod_n, number_at(private_key));
    const element k = element_of(&mod_n, number_at(nonce));

    const p256_point big_r = p256_multiply(value_of(k), p256_generator(&mod_p));
    const element r = element_of(&mod_n, p256_x(big_r));
    const element s = multiply(invert(k), add(e, multiply(r, d)));

    u256_to_big_endian(value_of(r), signature, P256_BYTES);
    u256_to_big_endian(value_of(s), signature + P256_BYTES, P256_BYTES);
    return !is_zero(r) && !is_zero(s);
}

/* Fails unless the number is from 1 to n - 1. */
static bool read_half(const field *mod_n, const uint8_t bytes[P256_BYTES], element *half) {
    *half = element_of(mod_n, number_at(bytes));
    return u256_is_below(number_at(bytes), p256_n) && !is_zero(*half);
}

/* 6.4.2: as Q is dG, the point (e/s)G + (r/s)Q is the signer's kG again. */
bool ecdsa_verify(const uint8_t public_key[P256_POINT_BYTES],
                  const uint8_t signature[ECDSA_SIGNATURE_BYTES], const uint8_t *digest,
                  size_t digest_len) {
    const field mod_p = field_modulo(p256_p), mod_n = field_modulo(p256_n);
    p256_point q;
    element r, s;
    if (!p256_decode(&mod_p, public_key, &q) || !read_half(&mod_n, signature, &r) ||
        !read_half(&mod_n, signature + P256_BYTES, &s)) {
        return false;
    }
    const element e = from_digest(&mod_n, digest, digest_len);
    const element s_inverse = invert(s);
    const u256 u = value_of(multiply(e, s_inverse));
    const u256 v = value_of(multiply(r, s_inverse));

    const p256_point r1 = p256_add(p256_multiply(u, p256_generator(&mod_p)), p256_multiply(v, q));
    return !is_zero(r1.z) && are_equal(r, element_of(&mod_n, p256_x(r1)));
}
