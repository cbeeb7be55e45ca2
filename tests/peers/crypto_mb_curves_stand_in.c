/* crypto_mb's X25519 and P-256 on OpenSSL, with the real headers' signatures and number formats.
 * It refuses the lanes that the real one refuses, and leaves out the checks that it leaves out. */
#include "backends/ipp/curves.h"

#include <crypto_mb/ec_nistp256.h>
#include <crypto_mb/x25519.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <stdbool.h>

#define BYTES 32

static mbx_status x25519(int8u *out, const int8u *scalar, const int8u *u) {
    EVP_PKEY *own = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, scalar, BYTES);
    EVP_PKEY *peer = EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, u, BYTES);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(own, NULL);
    size_t len = BYTES;
    const bool done = EVP_PKEY_derive_init(context) > 0 &&
                      EVP_PKEY_derive_set_peer(context, peer) > 0 &&
                      EVP_PKEY_derive(context, out, &len) > 0;
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(peer);
    EVP_PKEY_free(own);
    return done ? MBX_STATUS_OK : MBX_STATUS_LOW_ORDER_ERR;
}

mbx_status mbx_x25519_mb8(int8u *const pa_shared_key[8], const int8u *const pa_private_key[8],
                          const int8u *const pa_public_key[8]) {
    mbx_status status = 0;
    for (int i = 0; i < LANES; i++) {
        status |= lane_status(i, x25519(pa_shared_key[i], pa_private_key[i], pa_public_key[i]));
    }
    return status;
}

mbx_status mbx_x25519_public_key_mb8(int8u *const pa_public_key[8],
                                     const int8u *const pa_private_key[8]) {
    static const int8u g[BYTES] = {9};
    return mbx_x25519_mb8(pa_public_key, pa_private_key, (const int8u *[]){g, g, g, g, g, g, g, g});
}

typedef struct curve {
    BN_CTX *pool;
    EC_GROUP *group;
    const BIGNUM *n;
    EC_POINT *point, *product;
    BIGNUM *x, *y; /* of the product */
} curve;

static curve open_curve(void) {
    BN_CTX *pool = BN_CTX_new();
    BN_CTX_start(pool);
    EC_GROUP *group = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
    return (curve){pool,
                   group,
                   EC_GROUP_get0_order(group),
                   EC_POINT_new(group),
                   EC_POINT_new(group),
                   BN_CTX_get(pool),
                   BN_CTX_get(pool)};
}

static mbx_status close_curve(const curve *c, mbx_status status) {
    EC_POINT_free(c->product);
    EC_POINT_free(c->point);
    EC_GROUP_free(c->group);
    BN_CTX_free(c->pool);
    return status;
}

static BIGNUM *from_words(const curve *c, const int64u *words) {
    return BN_lebin2bn((const int8u *)words, BYTES, BN_CTX_get(c->pool));
}

static BIGNUM *from_bytes(const curve *c, const int8u *bytes) {
    return BN_bin2bn(bytes, BYTES, BN_CTX_get(c->pool));
}

static bool in_range(const BIGNUM *number, const BIGNUM *limit) {
    return !BN_is_zero(number) && BN_cmp(number, limit) < 0;
}

/* The coordinates are taken modulo p. */
static bool set_point(const curve *c, const BIGNUM *x, const BIGNUM *y) {
    return EC_POINT_set_affine_coordinates(c->group, c->point, x, y, c->pool);
}

static bool multiply(const curve *c, const BIGNUM *of_generator, const BIGNUM *of_point) {
    return EC_POINT_mul(c->group, c->product, of_generator, of_point ? c->point : NULL, of_point,
                        c->pool) &&
           EC_POINT_get_affine_coordinates(c->group, c->product, c->x, c->y, c->pool);
}

/* NOLINTBEGIN(readability-non-const-parameter): the header's types */

mbx_status mbx_nistp256_ecpublic_key_mb8(int64u *pa_pubx[8], int64u *pa_puby[8], int64u *pa_pubz[8],
                                         const int64u *const pa_skey[8], int8u *pBuffer) {
    (void)pa_pubz, (void)pBuffer;
    const curve c = open_curve();
    for (int i = 0; i < LANES; i++) {
        multiply(&c, from_words(&c, pa_skey[i]), NULL);
        BN_bn2lebinpad(c.x, (int8u *)pa_pubx[i], BYTES);
        BN_bn2lebinpad(c.y, (int8u *)pa_puby[i], BYTES);
    }
    return close_curve(&c, MBX_STATUS_OK);
}

mbx_status mbx_nistp256_ecdh_mb8(int8u *pa_shared_key[8], const int64u *const pa_skey[8],
                                 const int64u *const pa_pubx[8], const int64u *const pa_puby[8],
                                 const int64u *const pa_pubz[8], int8u *pBuffer) {
    (void)pa_pubz, (void)pBuffer;
    const curve c = open_curve();
    mbx_status status = 0;
    for (int i = 0; i < LANES; i++) {
        if (!set_point(&c, from_words(&c, pa_pubx[i]), from_words(&c, pa_puby[i])) ||
            !multiply(&c, NULL, from_words(&c, pa_skey[i]))) {
            status |= lane_status(i, MBX_STATUS_MISMATCH_PARAM_ERR);
        }
        BN_bn2binpad(c.x, pa_shared_key[i], BYTES);
    }
    return close_curve(&c, status);
}

mbx_status mbx_nistp256_ecdsa_sign_mb8(int8u *pa_sign_r[8], int8u *pa_sign_s[8],
                                       const int8u *const pa_msg[8],
                                       const int64u *const pa_eph_skey[8],
                                       const int64u *const pa_reg_skey[8], int8u *pBuffer) {
    (void)pBuffer;
    const curve c = open_curve();
    mbx_status status = 0;
    for (int i = 0; i < LANES; i++) {
        BIGNUM *k = from_words(&c, pa_eph_skey[i]), *s = from_words(&c, pa_reg_skey[i]);
        const BIGNUM *e = from_bytes(&c, pa_msg[i]);
        multiply(&c, k, NULL);
        BN_nnmod(c.x, c.x, c.n, c.pool);
        BN_mod_mul(s, s, c.x, c.n, c.pool);
        BN_add(s, s, e);
        BN_mod_mul(s, s, BN_mod_inverse(c.y, k, c.n, c.pool), c.n, c.pool);
        BN_bn2binpad(c.x, pa_sign_r[i], BYTES);
        BN_bn2binpad(s, pa_sign_s[i], BYTES);
        status |= lane_status(i, (in_range(e, c.n) ? 0 : MBX_STATUS_MISMATCH_PARAM_ERR) |
                                     (BN_is_zero(s) ? MBX_STATUS_SIGNATURE_ERR : 0));
    }
    return close_curve(&c, status);
}

/* The real one can be made to accept a point off the curve. This one always does. */
static mbx_status verify(const curve *c, const BIGNUM *r, const BIGNUM *s, BIGNUM *e,
                         const BIGNUM *x, const BIGNUM *y) {
    const BIGNUM *p = EC_GROUP_get0_field(c->group);
    if (!in_range(e, c->n) || !in_range(r, c->n) || !in_range(s, c->n) || !in_range(x, p) ||
        !in_range(y, p)) {
        return MBX_STATUS_MISMATCH_PARAM_ERR;
    }
    if (!set_point(c, x, y)) {
        return MBX_STATUS_OK;
    }
    BIGNUM *w = BN_mod_inverse(BN_CTX_get(c->pool), s, c->n, c->pool);
    const bool valid = BN_mod_mul(e, e, w, c->n, c->pool) && BN_mod_mul(w, r, w, c->n, c->pool) &&
                       multiply(c, e, w) && BN_nnmod(c->x, c->x, c->n, c->pool) &&
                       BN_cmp(c->x, r) == 0;
    return valid ? MBX_STATUS_OK : MBX_STATUS_SIGNATURE_ERR;
}

mbx_status mbx_nistp256_ecdsa_verify_mb8(const int8u *const pa_sign_r[8],
                                         const int8u *const pa_sign_s[8],
                                         const int8u *const pa_msg[8],
                                         const int64u *const pa_pubx[8],
                                         const int64u *const pa_puby[8],
                                         const int64u *const pa_pubz[8], int8u *pBuffer) {
    (void)pa_pubz, (void)pBuffer;
    const curve c = open_curve();
    mbx_status status = 0;
    for (int i = 0; i < LANES; i++) {
        status |= lane_status(i, verify(&c, from_bytes(&c, pa_sign_r[i]),
                                        from_bytes(&c, pa_sign_s[i]), from_bytes(&c, pa_msg[i]),
                                        from_words(&c, pa_pubx[i]), from_words(&c, pa_puby[i])));
    }
    return close_curve(&c, status);
}

/* NOLINTEND(readability-non-const-parameter) */
