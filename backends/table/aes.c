/* The rounds, inlined into each mode so that the state stays in registers. */
#include "aes.h"

/* ShiftRows: an output column takes row r from the column r * direction to its right. */
enum { ENCRYPT = 1, DECRYPT = 3 };

static ALWAYS_INLINE aes_block load_block(const uint8_t *bytes) {
    return (aes_block){
        {load_le32(bytes), load_le32(bytes + 4), load_le32(bytes + 8), load_le32(bytes + 12)}};
}

static ALWAYS_INLINE void store_block(uint8_t *bytes, aes_block block) {
    store_le32(bytes, block.column[0]);
    store_le32(bytes + 4, block.column[1]);
    store_le32(bytes + 8, block.column[2]);
    store_le32(bytes + 12, block.column[3]);
}

static ALWAYS_INLINE aes_block xor_blocks(aes_block a, aes_block b) {
    return (aes_block){{a.column[0] ^ b.column[0], a.column[1] ^ b.column[1],
                        a.column[2] ^ b.column[2], a.column[3] ^ b.column[3]}};
}

/* Adds what the four bytes of input column `c` give to the four output columns. */
static ALWAYS_INLINE void scatter(aes_block *out, const uint32_t table[4][256], uint32_t column,
                                  unsigned c, unsigned direction) {
    out->column[c] ^= table[0][column & 0xff];
    out->column[(c - direction) % 4] ^= table[1][column >> 8 & 0xff];
    out->column[(c - 2 * direction) % 4] ^= table[2][column >> 16 & 0xff];
    out->column[(c - 3 * direction) % 4] ^= table[3][column >> 24];
}

static ALWAYS_INLINE aes_block one_round(const uint32_t table[4][256], aes_block state,
                                         aes_block round_key, unsigned direction) {
    scatter(&round_key, table, state.column[0], 0, direction);
    scatter(&round_key, table, state.column[1], 1, direction);
    scatter(&round_key, table, state.column[2], 2, direction);
    scatter(&round_key, table, state.column[3], 3, direction);
    return round_key;
}

/* Round `first` and all that follow it. */
static ALWAYS_INLINE aes_block finish_rounds(const aes_key *key, aes_block state, size_t first,
                                             unsigned direction) {
    const aes_tables *tables = key->tables;
#pragma GCC unroll 9
    for (size_t round = first; round < 10; round++) {
        state = one_round(tables->round, state, key->round_key[round], direction);
    }
    for (size_t round = 10; round < key->rounds; round += 2) {
        state = one_round(tables->round, state, key->round_key[round], direction);
        state = one_round(tables->round, state, key->round_key[round + 1], direction);
    }
    return one_round(tables->last, state, key->round_key[key->rounds], direction);
}

static ALWAYS_INLINE aes_block cipher(const aes_key *key, aes_block block, unsigned direction) {
    return finish_rounds(key, xor_blocks(block, key->round_key[0]), 1, direction);
}

void aes_ecb_encrypt(const aes_key *key, const uint8_t *in, size_t len, uint8_t *out) {
    for (size_t at = 0; at < len; at += BLOCK) {
        store_block(out + at, cipher(key, load_block(in + at), ENCRYPT));
    }
}

void aes_ecb_decrypt(const aes_key *key, const uint8_t *in, size_t len, uint8_t *out) {
    for (size_t at = 0; at < len; at += BLOCK) {
        store_block(out + at, cipher(key, load_block(in + at), DECRYPT));
    }
}

void aes_cbc_encrypt(const aes_key *key, const uint8_t iv[BLOCK], const uint8_t *in, size_t len,
                     uint8_t *out) {
    aes_block chain = load_block(iv);
    for (size_t at = 0; at < len; at += BLOCK) {
        chain = cipher(key, xor_blocks(chain, load_block(in + at)), ENCRYPT);
        store_block(out + at, chain);
    }
}

/* Backwards, so that the block before is still ciphertext even in place, and need not be saved. */
void aes_cbc_decrypt(const aes_key *key, const uint8_t iv[BLOCK], const uint8_t *in, size_t len,
                     uint8_t *out) {
    for (size_t at = len; at > 0;) {
        at -= BLOCK;
        const aes_block block = cipher(key, load_block(in + at), DECRYPT);
        store_block(out + at, xor_blocks(block, load_block(at ? in + at - BLOCK : iv)));
    }
}

/* Counter-mode caching (Bernstein and Schwabe, "New AES software speed records"). While only the
 * counter's last byte changes, so do only 1 lookup of the first round and 4 of the second. This is
 * the first two rounds without those. */
typedef struct ctr_cache {
    uint32_t first_column;
    aes_block second;
} ctr_cache;

static ALWAYS_INLINE uint32_t last_byte_lookup(const aes_key *key, uint32_t last_byte) {
    return key->tables->round[3][last_byte ^ key->round_key[0].column[3] >> 24];
}

static ctr_cache fill_cache(const aes_key *key, const uint8_t counter[BLOCK]) {
    const aes_block start = xor_blocks(load_block(counter), key->round_key[0]);
    const aes_block first = one_round(key->tables->round, start, key->round_key[1], ENCRYPT);
    ctr_cache cache = {first.column[0] ^ last_byte_lookup(key, counter[BLOCK - 1]),
                       key->round_key[2]};
    scatter(&cache.second, key->tables->round, first.column[1], 1, ENCRYPT);
    scatter(&cache.second, key->tables->round, first.column[2], 2, ENCRYPT);
    scatter(&cache.second, key->tables->round, first.column[3], 3, ENCRYPT);
    return cache;
}

/* Whole blocks, over which the counter's last byte does not wrap. */
static void ctr_run(const aes_key *key, const ctr_cache *cache, uint32_t last_byte,
                    const uint8_t *in, size_t len, uint8_t *out) {
    for (size_t at = 0; at < len; at += BLOCK, last_byte++) {
        aes_block state = cache->second;
        scatter(&state, key->tables->round, cache->first_column ^ last_byte_lookup(key, last_byte),
                0, ENCRYPT);
        state = finish_rounds(key, state, 3, ENCRYPT);
        store_block(out + at, xor_blocks(state, load_block(in + at)));
    }
}

static void advance(uint8_t counter[BLOCK], size_t counter_bytes, size_t blocks) {
    for (size_t i = 1; i <= counter_bytes && blocks != 0; i++, blocks >>= 8) {
        blocks += counter[BLOCK - i];
        counter[BLOCK - i] = (uint8_t)blocks;
    }
}

void aes_ctr(const aes_key *key, uint8_t counter[BLOCK], size_t counter_bytes, const uint8_t *in,
             size_t len, uint8_t *out) {
    while (len > 0) {
        const ctr_cache cache = fill_cache(key, counter);
        const uint32_t last_byte = counter[BLOCK - 1];
        const size_t until_wrap = (size_t)(256 - last_byte) * BLOCK;
        const size_t taken = len < until_wrap ? len : until_wrap;
        const size_t whole = taken - taken % BLOCK;
        ctr_run(key, &cache, last_byte, in, whole, out);
        if (whole < taken) {
            uint8_t tail[BLOCK] = {0};
            memcpy(tail, in + whole, taken - whole);
            ctr_run(key, &cache, last_byte + (uint32_t)(whole / BLOCK), tail, BLOCK, tail);
            memcpy(out + whole, tail, taken - whole);
        }
        advance(counter, counter_bytes, (taken + BLOCK - 1) / BLOCK);
        in += taken;
        out += taken;
        len -= taken;
    }
}
