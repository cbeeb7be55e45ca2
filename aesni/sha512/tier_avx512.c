#define VEC_BYTES 64
#include "aesni/sha512/many.h"

void sha512_many_avx512(struct sha512_stream *streams, size_t count, size_t blocks) {
    if (count <= VEC_LIMBS) {
        compress_many(1, streams, count, blocks);
    } else {
        compress_many(2, streams, count, blocks);
    }
}
