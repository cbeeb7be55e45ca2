#define VEC_BYTES 16
#include "aesni/sha512/one.h"

void sha512_one_sse(struct sha512_stream *stream, size_t blocks) {
    compress_one(stream, blocks);
}
