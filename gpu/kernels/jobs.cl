/* How a thread finds its job. */

FUNCTION GLOBAL gpu_job *job_at(GLOBAL quad *arena, const gpu_plan plan, u32 index) {
    return (GLOBAL gpu_job *)(arena + plan.jobs) + index;
}

/* The job whose data includes quad `at`. */
FUNCTION GLOBAL gpu_job *job_holding(GLOBAL quad *arena, const gpu_plan plan, u32 at) {
    GLOBAL const u32 *tiles = (GLOBAL const u32 *)(arena + plan.tiles);
    GLOBAL gpu_job *job = job_at(arena, plan, tiles[at / TILE_QUADS]);
    while (at >= job->end) {
        job++;
    }
    return job;
}
