/* Functions of the static library that its installed headers leave out. They take fixed-size
 * values, where the public calls allocate objects and copy or check keys a second time.
 *
 * They carry no promise between versions. When backends/peers.mk takes a new one, compare these
 * with ec/internal.h and ml_kem/ml_kem.h in its crypto/fipsmodule/. */
#ifndef BACKENDS_AWS_LC_INTERNAL_H
#define BACKENDS_AWS_LC_INTERNAL_H

#include <openssl/bn.h>
#include <openssl/ec.h>

/* A scalar or a coordinate has room for P-521's. */
typedef struct ec_number {
    BN_ULONG words[(66 + sizeof(BN_ULONG) - 1) / sizeof(BN_ULONG)];
} ec_number;

typedef struct ec_affine {
    ec_number x, y;
} ec_affine;

typedef struct ec_jacobian {
    ec_number x, y, z;
} ec_jacobian;

/* These give 0 on failure. */
int ec_scalar_from_bytes(const EC_GROUP *group, ec_number *out, const uint8_t *in, size_t len);
int ec_point_from_uncompressed(const EC_GROUP *group, ec_affine *out, const uint8_t *in,
                               size_t len);
void ec_affine_to_jacobian(const EC_GROUP *group, ec_jacobian *out, const ec_affine *point);
int ec_jacobian_to_affine(const EC_GROUP *group, ec_affine *out, const ec_jacobian *point);
int ec_point_mul_scalar(const EC_GROUP *group, ec_jacobian *out, const ec_jacobian *point,
                        const ec_number *scalar);
int ec_point_mul_scalar_base(const EC_GROUP *group, ec_jacobian *out, const ec_number *scalar);
int ec_get_x_coordinate_as_bytes(const EC_GROUP *group, uint8_t *out, size_t *out_len,
                                 size_t max_out, const ec_jacobian *point);
size_t ec_point_to_bytes(const EC_GROUP *group, const ec_affine *point,
                         point_conversion_form_t form, uint8_t *out, size_t len);

/* These give 0 on success. With room for the output, they fail only if the key fails its check. */
int ml_kem_768_keypair_deterministic(uint8_t *ek, size_t *ek_len, uint8_t *dk, size_t *dk_len,
                                     const uint8_t *seed);
int ml_kem_768_encapsulate_deterministic(uint8_t *ciphertext, size_t *ciphertext_len,
                                         uint8_t *secret, size_t *secret_len, const uint8_t *ek,
                                         const uint8_t *seed);
int ml_kem_768_decapsulate(uint8_t *secret, size_t *secret_len, const uint8_t *ciphertext,
                           const uint8_t *dk);

#endif
