/* The two hashes, their kernels on each tier, and their lanes. */
#include "aesni/sha512/compress.h"

struct tier {
    sha512_compress_one *one;
    sha512_compress_many *many;
    size_t worth_a_vector, max_lanes;
};

enum { SSE, AVX2, AVX512, TIERS };
static const struct tier tiers[TIERS] = {
    [SSE] = {sha512_one_sse, NULL, 2, 1},
    [AVX2] = {sha512_one_avx2, sha512_many_avx2, 3, 4},
    [AVX512] = {sha512_one_avx2, sha512_many_avx512, 2, SHA512_MAX_LANES},
};

struct sha512_algorithm {
    size_t digest_len;
    const struct sha512_state *initial;
    void (*digest)(const struct sha512_state *state, uint8_t *out);
    const struct tier *tier;
};

enum { BLOCK = SHA512_BLOCK, MAX_LANES = SHA512_MAX_LANES };
typedef struct sha512_algorithm hash_algorithm;
typedef struct sha512_state hash_state;
typedef struct sha512_stream hash_stream;
typedef struct sha512_hmac_key hash_key;

#include "aesni/sha/lanes.h"

/* A vector costs as much however few of its lanes are busy. */
static size_t width_for(const hash_algorithm *algorithm, size_t busy) {
    return busy < algorithm->tier->worth_a_vector ? 1 : busy;
}

INLINE void compress(const hash_algorithm *algorithm, hash_stream *streams, size_t width,
                     size_t blocks) {
    if (width == 1) {
        algorithm->tier->one(streams, blocks);
    } else {
        algorithm->tier->many(streams, width, blocks);
    }
}

INLINE void write_digest(const struct sha512_state *state, uint8_t *out, size_t len) {
    const __m128i order = _mm_set_epi64x(0x08090a0b0c0d0e0f, 0x0001020304050607);
    UNROLLED for (size_t i = 0; i < len; i += VECTOR) {
        block_store(out + i, _mm_shuffle_epi8(block_load(&state->words[i / 8]), order));
    }
}

static void sha384_digest(const struct sha512_state *state, uint8_t *out) {
    write_digest(state, out, 48);
}

static void sha512_digest(const struct sha512_state *state, uint8_t *out) {
    write_digest(state, out, 64);
}

static int tier_for(const struct x86_features *cpu) {
    return !cpu->avx2 || !cpu->bmi2 ? SSE : cpu->avx512 ? AVX512 : AVX2;
}

#define ON_EACH_TIER(...)                                                                          \
    {                                                                                              \
        {__VA_ARGS__, &tiers[SSE]}, {__VA_ARGS__, &tiers[AVX2]}, {                                 \
            __VA_ARGS__, &tiers[AVX512]                                                            \
        }                                                                                          \
    }

const struct sha512_algorithm *sha384_choose(const struct x86_features *cpu) {
    static const struct sha512_state initial = {
        {0xcbbb9d5dc1059ed8, 0x629a292a367cd507, 0x9159015a3070dd17, 0x152fecd8f70e5939,
         0x67332667ffc00b31, 0x8eb44a8768581511, 0xdb0c2e0d64f98fa7, 0x47b5481dbefa4fa4}};
    static const struct sha512_algorithm all[TIERS] = ON_EACH_TIER(48, &initial, sha384_digest);
    return &all[tier_for(cpu)];
}

const struct sha512_algorithm *sha512_choose(const struct x86_features *cpu) {
    static const struct sha512_state initial = {
        {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
         0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179}};
    static const struct sha512_algorithm all[TIERS] = ON_EACH_TIER(64, &initial, sha512_digest);
    return &all[tier_for(cpu)];
}

void sha512_hmac_prepare(const struct sha512_algorithm *algorithm, struct sha512_hmac_key *key,
                         const uint8_t *secret, size_t len) {
    prepare_key(algorithm, key, secret, len);
}

void sha512_run(const struct sha512_algorithm *algorithm, const struct aesni_job *jobs,
                size_t count) {
    run_lanes(algorithm, algorithm->tier->max_lanes, jobs, count);
}
