/* GHASH with a thread for each tile. The hash is a sum of blocks times powers of H, so a thread
 * hashes its part of a message, multiplies by H once for every block that follows, and adds that to
 * the job's total. */

FUNCTION quad hash_part(GLOBAL const quad *powers, GLOBAL const quad *data, u32 from, u32 to,
                        u32 blocks_after) {
    const quad h = powers[0];
    quad sum = quad_of(0, 0, 0, 0);
    KEEP_ROLLED
    for (u32 at = from; at < to; at++) {
        sum = gf128_multiply(quad_xor(sum, quad_swap_bytes(data[at])), h);
    }
    KEEP_ROLLED
    for (; blocks_after; blocks_after >>= 1, powers++) {
        if (blocks_after & 1) {
            sum = gf128_multiply(sum, *powers);
        }
    }
    return quad_swap_bytes(sum);
}

KERNEL(ghash, FLOW_THREADS) {
    u32 at = THREAD_INDEX * TILE_QUADS;
    if (at >= plan.data_quads) {
        return;
    }
    const u32 tile_end = min(at + TILE_QUADS, plan.data_quads);
    for (GLOBAL gpu_job *job = job_holding(arena, plan, at); at < tile_end; at = job++->end) {
        const u32 start = plan.hashes_ivs ? job->first : job->aad;
        const u32 end = plan.hashes_ivs ? job->aad : job->end;
        const u32 from = max(at, start), to = min(tile_end, end);
        if (from < to) {
            const quad part = hash_part(arena + job->key, arena + plan.data, from, to, end - to);
            GLOBAL u32 *total = (GLOBAL u32 *)&job->value[plan.hashes_ivs ? 0 : 1];
            atomic_xor(total, part.x);
            atomic_xor(total + 1, part.y);
            atomic_xor(total + 2, part.z);
            atomic_xor(total + 3, part.w);
        }
    }
}
