#define VEC_BYTES 32
#include "aesni/sha512/many.h"
#include "aesni/sha512/one.h"

void sha512_one_avx2(struct sha512_stream *stream, size_t blocks) {
    compress_one(stream, blocks);
}

void sha512_many_avx2(struct sha512_stream *streams, size_t count, size_t blocks) {
    compress_many(1, streams, count, blocks);
}
