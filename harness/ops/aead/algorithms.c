/* AES-GCM. The library compares any tag that a job reads, so decryption needs no steps here. */
#include "harness/ops/algorithm.h"

/* The usual IV and AAD are those of a TLS 1.2 record. */
#define GCM(id, suffix, tag_flags)                                                                 \
    {                                                                                              \
        id, "aes-", suffix, &aes_sizes, .key = {SECRET_KEY(EXACTLY(OP_BYTES))},                    \
            .fields = {MESSAGE(1),                                                                 \
                       OUTPUT_LIKE_INPUT,                                                          \
                       IV_FIELD(BETWEEN(1, CB_MAX_MESSAGE_BYTES, 1, 12)),                          \
                       {"AAD", "AAD", CB_BUFFER_AAD, 0, ANY_LENGTH(13)},                           \
                       {"Tag", "tag", CB_BUFFER_TAG, tag_flags, BETWEEN(4, 16, 1, 16)}}            \
    }

const struct algorithm aead_algorithms[] = {
    GCM(CB_AES_GCM_ENC, "-gcm-enc", CB_FIELD_WRITTEN),
    GCM(CB_AES_GCM_DEC, "-gcm-dec", 0),
    {0},
};
