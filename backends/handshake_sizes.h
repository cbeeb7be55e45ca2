/* The sizes of the parts of the TLS 1.3 handshake's jobs, for the peers' adapters. */
#ifndef BACKENDS_HANDSHAKE_SIZES_H
#define BACKENDS_HANDSHAKE_SIZES_H

enum {
    CURVE_BYTES = 32, /* a scalar or a coordinate, on either curve */
    POINT_BYTES = 1 + 2 * CURVE_BYTES,
    UNCOMPRESSED_POINT = 0x04, /* its first byte */
    SIGNATURE_BYTES = 2 * CURVE_BYTES,
    DIGEST_OFFSET = POINT_BYTES + SIGNATURE_BYTES, /* in a verification's input */

    KEM_SEED_BYTES = 32, /* each of d, z and m */
    KEM_EK_BYTES = 1184,
    KEM_DK_BYTES = 2400,
    KEM_CIPHERTEXT_BYTES = 1088,
    KEM_SECRET_BYTES = 32,
    KEM_HASH_BYTES = 32,
    KEM_KEYGEN_BYTES = 2 * KEM_SEED_BYTES,
    KEM_VECTOR_BYTES = 1152,          /* 768 coefficients of 12 bits, with which both keys start */
    KEM_EK_OFFSET = KEM_VECTOR_BYTES, /* in dk, as is the next */
    KEM_HASH_OFFSET = KEM_EK_OFFSET + KEM_EK_BYTES
};

#endif
