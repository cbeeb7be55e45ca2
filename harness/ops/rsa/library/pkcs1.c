/* The two paddings of PKCS#1 v1.5 (RFC 8017, sections 7.2.2 and 9.2). */
#include <cipherbed/backend.h>

/* 00, the block type, at least eight bytes of padding, 00. */
#define MIN_OVERHEAD 11

cb_status cb_pkcs1_pad_signature(uint32_t hash, const uint8_t *digest, uint8_t *block,
                                 uint64_t block_len) {
    /* The DER of a DigestInfo, up to the digest, whose length is the last byte. */
#define SHA2(number, len)                                                                          \
    {                                                                                              \
        0x30, 0x11 + (len), 0x30, 0x0d, 0x06, 0x09, 0x60, 0x86, 0x48, 0x01, 0x65, 0x03, 0x04,      \
            0x02, number, 0x05, 0x00, 0x04, len                                                    \
    }
    static const uint8_t prefixes[][19] = {
        {0x30, 0x21, 0x30, 0x09, 0x06, 0x05, 0x2b, 0x0e, 0x03, 0x02, 0x1a, 0x05, 0x00, 0x04, 0x14},
        SHA2(1, 32),
        SHA2(2, 48),
        SHA2(3, 64)};
    if (!digest || !block) {
        return CB_BAD_ARGUMENT;
    }
    if (hash < CB_SHA1 || hash - CB_SHA1 >= CB_COUNT(prefixes)) {
        return CB_UNSUPPORTED;
    }
    const uint8_t *prefix = prefixes[hash - CB_SHA1];
    const size_t prefix_len = 6 + prefix[3];
    const size_t digest_len = prefix[prefix_len - 1];
    if (block_len > CB_MAX_NUMBER_BYTES) {
        return CB_TOO_LARGE;
    }
    if (block_len < MIN_OVERHEAD + prefix_len + digest_len) {
        return CB_BAD_LENGTH;
    }
    const size_t prefix_at = block_len - digest_len - prefix_len;
    memmove(block + prefix_at + prefix_len, digest, digest_len);
    memcpy(block + prefix_at, prefix, prefix_len);
    memset(block, 0xff, prefix_at);
    block[0] = 0;
    block[1] = 1;
    block[prefix_at - 1] = 0;
    return CB_OK;
}

/* Masks are all ones or zero, from values below 2^31. The barrier keeps branches out. */
static uint32_t less_mask(uint32_t a, uint32_t b) {
    uint32_t mask = 0 - ((a - b) >> 31);
    __asm__("" : "+r"(mask));
    return mask;
}

static uint32_t zero_mask(uint32_t a) {
    return less_mask(a, 1);
}

cb_status cb_pkcs1_unpad(const uint8_t *block, uint64_t block_len, uint8_t *message,
                         uint64_t *message_len) {
    if (!block || !message || !message_len) {
        return CB_BAD_ARGUMENT;
    }
    *message_len = 0;
    if (block_len < MIN_OVERHEAD || block_len > CB_MAX_NUMBER_BYTES) {
        return block_len < MIN_OVERHEAD ? CB_BAD_LENGTH : CB_TOO_LARGE;
    }
    const uint32_t len = (uint32_t)block_len;
    uint32_t start = 0; /* just past the first zero after the header; 0 until that is found */
    for (uint32_t i = 2; i < len; i++) {
        start |= (i + 1) & zero_mask(block[i]) & zero_mask(start);
    }
    const uint32_t good = zero_mask(block[0] | (block[1] ^ 2U)) & ~less_mask(start, MIN_OVERHEAD);

    /* Shift left by `start`, one of its bits at a time, so that no address depends on it. */
    for (uint32_t i = 0; i < len; i++) {
        message[i] = (uint8_t)(block[i] & good);
    }
    for (uint32_t step = 1; step <= len; step *= 2) {
        const uint32_t stay = zero_mask(start & step);
        for (uint32_t i = 0; i < len; i++) {
            const uint32_t ahead = i + step < len ? message[i + step] : 0;
            message[i] = (uint8_t)((message[i] & stay) | (ahead & ~stay));
        }
    }
    *message_len = (len - start) & good;
    return (cb_status)(CB_BAD_PADDING & ~good);
}
