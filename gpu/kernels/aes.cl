/* AES by T-tables in shared memory. A quad holds the state's columns, row 0 in the low byte.
 *
 * Table k is table 0 rotated left by k bytes, so a device keeps as many as it has room for and
 * rotates for the rest. A GPU keeps a copy in each of its 32 banks, and a thread reads only the
 * copy in its own: no two threads of a warp ever meet in a bank. */

#ifdef __CUDACC__
#define AES_TABLES 2
#define AES_COPIES 32
#define DECLARE_TABLES(name) extern __shared__ u32 name[]
static_assert(AES_TABLES * AES_COPIES * 1024 == AES_CUDA_TABLE_BYTES, "the host asks for this");
#else /* the host chooses AES_COPIES */
#define AES_TABLES (CPU_LAYOUT ? 4 : 1)
#define DECLARE_TABLES(name) SHARED_STORAGE u32 name[256 * AES_TABLES * AES_COPIES]
#endif

FUNCTION void fill_tables(SHARED u32 *tables, GLOBAL const quad *arena, const gpu_plan plan) {
    GLOBAL const u32 *source = (GLOBAL const u32 *)(arena + plan.table);
    for (u32 i = THREAD_IN_GROUP; i < 256 * AES_TABLES * AES_COPIES; i += GROUP_SIZE) {
#if AES_COPIES == 1
        tables[i] = rotate_left(source[i % 256], i / 256 * 8);
#else
        const u32 entry = i / AES_COPIES;
        tables[i] = rotate_left(source[entry / AES_TABLES], entry % AES_TABLES * 8);
#endif
    }
    group_barrier();
}

/* The entry for one row of `column`, in that table or in the one that stands in for it. */
FUNCTION u32 look_up(SHARED const u32 *tables, u32 table, u32 column, u32 row) {
    table %= AES_TABLES;
#if defined(__CUDACC__)
    /* Entries lie 256 bytes apart, so one byte permutation makes the whole address. */
    const u32 offset = __byte_perm(column, THREAD_IN_GROUP % WARP * 4, 0x5504 | row << 4);
    return *(const u32 *)((const char *)tables + offset + table * AES_COPIES * 4);
#elif AES_COPIES == 1
    return (tables + table * 256)[column >> 8 * row & 255];
#else
    const u32 entry = (column >> 8 * row & 255) * AES_TABLES + table;
    return tables[entry * AES_COPIES + THREAD_IN_GROUP % AES_COPIES];
#endif
}

/* Adds up entries of tables 0 to 3, rotating those that came from a stand-in. */
FUNCTION u32 sum_of_entries(u32 first, u32 second, u32 third, u32 fourth) {
    const u32 turn = AES_TABLES == 1 ? 8 : 0;
    const u32 near = first ^ rotate_left(second, turn), far = third ^ rotate_left(fourth, turn);
    return near ^ rotate_left(far, AES_TABLES == 4 ? 0 : 16);
}

/* A column of a middle round, from row 0 of `a`, row 1 of `b`, and so on. */
FUNCTION u32 mixed_column(SHARED const u32 *tables, u32 a, u32 b, u32 c, u32 d) {
    return sum_of_entries(look_up(tables, 0, a, 0), look_up(tables, 1, b, 1),
                          look_up(tables, 2, c, 2), look_up(tables, 3, d, 3));
}

/* The S-box, as the second byte of an entry of table 0, with the rest zero. An entry for encryption
 * has it there. One for decryption has it times 14, 9, 13 and 11, which add up to 1. */
FUNCTION u32 substituted(SHARED const u32 *tables, u32 table, u32 column, bool inverse) {
    u32 entry = look_up(tables, table, column, (table + 1) % 4);
    if (inverse) {
        entry ^= rotate_left(entry, 16);
        entry ^= rotate_left(entry, 8);
    }
    return entry & rotate_left(0xff00, table % AES_TABLES * 8);
}

FUNCTION u32 last_column(SHARED const u32 *tables, u32 a, u32 b, u32 c, u32 d, bool inverse) {
    return sum_of_entries(substituted(tables, 0, b, inverse), substituted(tables, 1, c, inverse),
                          substituted(tables, 2, d, inverse), substituted(tables, 3, a, inverse));
}

FUNCTION void aes_round(SHARED const u32 *tables, u32 *state, quad key, bool inverse, bool last) {
    u32 next[4];
    UNROLL
    for (u32 i = 0; i < 4; i++) {
        const u32 a = state[i], b = state[(i + (inverse ? 3 : 1)) % 4];
        const u32 c = state[(i + 2) % 4], d = state[(i + (inverse ? 1 : 3)) % 4];
        next[i] =
            last ? last_column(tables, a, b, c, d, inverse) : mixed_column(tables, a, b, c, d);
    }
    state[0] = next[0] ^ key.x, state[1] = next[1] ^ key.y;
    state[2] = next[2] ^ key.z, state[3] = next[3] ^ key.w;
}

/* With `inverse`, FIPS 197's equivalent inverse cipher. The state is an array because a compiler
 * for CPUs would carry a quad in a SIMD register, and take it apart in every round. */
FUNCTION quad aes(SHARED const u32 *tables, GLOBAL const quad *keys, u32 rounds, quad block,
                  bool inverse) {
    const quad first = keys[0];
    u32 state[4] = {block.x ^ first.x, block.y ^ first.y, block.z ^ first.z, block.w ^ first.w};
    UNROLL
    for (u32 i = 1; i < 10; i++) {
        aes_round(tables, state, keys[i], inverse, false);
    }
    KEEP_ROLLED
    for (u32 i = 10; i < rounds; i++) {
        aes_round(tables, state, keys[i], inverse, false);
    }
    aes_round(tables, state, keys[rounds], inverse, true);
    return quad_of(state[0], state[1], state[2], state[3]);
}

/* ---- A thread for each block ---------------------------------------------------------------- */

FUNCTION quad counter_plus(quad counter, u32 blocks, bool carries) {
    quad sum = quad_swap_bytes(counter);
    sum.w += blocks;
    u32 carry = carries && sum.w < blocks;
    sum.z += carry;
    carry &= sum.z == 0;
    sum.y += carry;
    carry &= sum.y == 0;
    sum.x += carry;
    return quad_swap_bytes(sum);
}

FUNCTION u32 leading_bytes_of_word(u32 word, u32 position, u32 bytes) {
    if (bytes >= position + 4) {
        return word;
    }
    return bytes <= position ? 0 : word & ((1U << 8 * (bytes - position)) - 1);
}

FUNCTION quad leading_bytes(quad a, u32 bytes) {
    return quad_of(leading_bytes_of_word(a.x, 0, bytes), leading_bytes_of_word(a.y, 4, bytes),
                   leading_bytes_of_word(a.z, 8, bytes), leading_bytes_of_word(a.w, 12, bytes));
}

/* One block of GCM. The lengths block needs no encryption, so its thread computes the tag's
 * mask. */
FUNCTION void gcm_block(SHARED const u32 *tables, GLOBAL quad *arena, const gpu_plan plan,
                        GLOBAL gpu_job *job, u32 at) {
    if (at < job->text) {
        return;
    }
    const bool masks_tag = at + 1 == job->end;
    const u32 index = at - job->text;
    const quad counter = counter_plus(job->value[0], masks_tag ? 0 : index + 1, false);
    quad stream = aes(tables, arena + job->key + GHASH_POWERS, plan.rounds, counter, false);
    if (at + 2 == job->end) { /* GHASH needs the padding to stay zero */
        stream = leading_bytes(stream, job->text_bytes - 16 * index);
    }
    GLOBAL quad *target = masks_tag ? &job->value[1] : arena + plan.data + at;
    *target = quad_xor(*target, stream);
}

enum { ECB_ENCRYPT, ECB_DECRYPT, CBC_DECRYPT, CTR, GCM };

/* Each group takes an equal run of tiles, whatever jobs they belong to, so neighbouring threads
 * always load and store neighbouring blocks. */
FUNCTION void each_block(SHARED u32 *tables, GLOBAL quad *arena, const gpu_plan plan, u32 mode) {
    fill_tables(tables, arena, plan);
    const u32 tiles = (plan.data_quads + TILE_QUADS - 1) / TILE_QUADS;
    const u32 span = (tiles + GROUP_COUNT - 1) / GROUP_COUNT * TILE_QUADS;
    const u32 end = min(plan.data_quads, (GROUP_INDEX + 1) * span);
    GLOBAL const quad *in = arena + plan.data;
    GLOBAL quad *out = arena + plan.output;

    KEEP_ROLLED
    for (u32 at = GROUP_INDEX * span + THREAD_IN_GROUP; at < end; at += GROUP_SIZE) {
        GLOBAL gpu_job *job = job_holding(arena, plan, at);
        GLOBAL const quad *keys = arena + job->key;
        if (mode == GCM) {
            gcm_block(tables, arena, plan, job, at);
        } else if (mode == CTR) {
            const quad text = in[at];
            const quad counter = counter_plus(job->value[0], at - job->first, true);
            out[at] = quad_xor(text, aes(tables, keys, plan.rounds, counter, false));
        } else if (mode == CBC_DECRYPT) {
            const quad previous = *(at == job->first ? &job->value[0] : in + at - 1);
            out[at] = quad_xor(previous, aes(tables, keys, plan.rounds, in[at], true));
        } else {
            out[at] = aes(tables, keys, plan.rounds, in[at], mode == ECB_DECRYPT);
        }
    }
}

#define BLOCK_KERNEL(name, mode)                                                                   \
    KERNEL(name, AES_THREADS) {                                                                    \
        DECLARE_TABLES(tables);                                                                    \
        each_block(tables, arena, plan, mode);                                                     \
    }

BLOCK_KERNEL(aes_ecb_encrypt, ECB_ENCRYPT)
BLOCK_KERNEL(aes_ecb_decrypt, ECB_DECRYPT)
BLOCK_KERNEL(aes_cbc_decrypt, CBC_DECRYPT)
BLOCK_KERNEL(aes_ctr, CTR)
BLOCK_KERNEL(aes_gcm, GCM)

/* ---- A thread for each flow ----------------------------------------------------------------- */

KERNEL(aes_cbc_encrypt, FLOW_THREADS) {
    DECLARE_TABLES(tables);
    fill_tables(tables, arena, plan);
    if (THREAD_INDEX >= plan.job_count) {
        return;
    }
    GLOBAL const gpu_job *job = job_at(arena, plan, THREAD_INDEX);
    GLOBAL const quad *keys = arena + job->key;
    GLOBAL quad *text = arena + plan.data;
    const u32 last = job->end - 1;
    quad chain = job->value[0], next = text[job->first];
    KEEP_ROLLED
    for (u32 at = job->first; at <= last; at++) {
        chain = quad_xor(chain, next);
        /* The next block is loaded now, so that the load overlaps this block's encryption. */
        next = text[min(at + 1, last)];
        chain = aes(tables, keys, plan.rounds, chain, false);
        text[at] = chain;
    }
}
