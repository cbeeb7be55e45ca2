/* SHA-512's compression functions. */
#ifndef AESNI_SHA512_COMPRESS_H
#define AESNI_SHA512_COMPRESS_H

#include "aesni/sha512/sha512.h"

enum { SHA512_ROUNDS = 80, SHA512_BLOCK_WORDS = 16 };
extern const uint64_t sha512_round_constants[SHA512_ROUNDS];

/* A hash in progress, and its next block. */
struct sha512_stream {
    struct sha512_state state;
    const uint8_t *data;
};

/* Takes `blocks` blocks from the stream, and advances it. */
typedef void sha512_compress_one(struct sha512_stream *stream, size_t blocks);
sha512_compress_one sha512_one_sse, sha512_one_avx2;

/* The same for `count` streams: up to 4 on AVX2, and 16 on AVX-512. */
typedef void sha512_compress_many(struct sha512_stream *streams, size_t count, size_t blocks);
sha512_compress_many sha512_many_avx2, sha512_many_avx512;

#endif
