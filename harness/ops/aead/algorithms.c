/* AES-GCM and ChaCha20-Poly1305. The library compares any tag that a job reads, so decryption needs
 * no steps here. */
#include "harness/ops/algorithm.h"

/* The usual IV and AAD are those of a TLS 1.2 record. */
#define FIELDS(iv_lengths, tag_flags, shortest_tag)                                                \
    {                                                                                              \
        MESSAGE(1), OUTPUT_LIKE_INPUT, {"IV", "IV", CB_BUFFER_IV, 0, iv_lengths},                  \
            {"AAD", "AAD", CB_BUFFER_AAD, 0, ANY_LENGTH(13)}, {                                    \
            "Tag", "tag", CB_BUFFER_TAG, tag_flags, BETWEEN(shortest_tag, 16, 1, 16)               \
        }                                                                                          \
    }
#define GCM(tag_flags)                                                                             \
    &aes_sizes, .key = {SECRET_KEY(EXACTLY(OP_BYTES))},                                            \
        .fields = FIELDS(BETWEEN(1, CB_MAX_MESSAGE_BYTES, 1, 12), tag_flags, 4)
#define CHACHA(tag_flags)                                                                          \
    .key = {SECRET_KEY(EXACTLY(32))}, .fields = FIELDS(EXACTLY(12), tag_flags, 16)

const struct algorithm aead_algorithms[] = {
    {CB_AES_GCM_ENC, "aes-", "-gcm-enc", GCM(CB_FIELD_WRITTEN)},
    {CB_AES_GCM_DEC, "aes-", "-gcm-dec", GCM(0)},
    {CB_CHACHA20_POLY1305_ENC, "chacha20-poly1305-enc", CHACHA(CB_FIELD_WRITTEN)},
    {CB_CHACHA20_POLY1305_DEC, "chacha20-poly1305-dec", CHACHA(0)},
    {0},
};
