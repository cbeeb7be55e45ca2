/* ML-KEM's three operations on a group of jobs. A tier's source defines VEC_BYTES and TIER_KERNELS
 * and then includes this. Each hash is run for all the jobs at once, and the arithmetic job by job.
 *
 * A job's input is read before its output is written, since they may be the same buffer. */
#include "aesni/ml_kem/ml_kem.h"
#include "aesni/ml_kem/pke.h"
#include "aesni/ml_kem/sponges.h"

enum {
    EK_BYTES = KEY_VECTOR_BYTES + SEED_BYTES, /* t, rho */
    DK_EK = KEY_VECTOR_BYTES,                 /* dk is s, ek, H(ek), z */
    DK_HASH = DK_EK + EK_BYTES,
    DK_Z = DK_HASH + SEED_BYTES,
    DK_BYTES = DK_Z + SEED_BYTES
};

/* Entries are sampled sixteen at a time, just before they are needed, to stay in the cache. Up to
 * eight of the last sixteen are then still waiting for the rest of their matrix. */
enum { ENTRIES = RANK * RANK, ENTRIES_AT_ONCE = 16, RING = ENTRIES_AT_ONCE + ENTRIES - 1 };

_Static_assert(RING + (2 * RANK + 1) * ML_KEM_MAX_JOBS <= MAX_QUEUED, "the queue holds any step");

struct seed_pair {
    uint8_t first[SEED_BYTES], second[SEED_BYTES];
};

struct job_secrets {
    _Alignas(64) struct seed_pair into_g; /* d, z; or m, H(ek) */
    struct seed_pair from_g;              /* rho, sigma; or K, r */
    struct seed_pair from_h, from_j;      /* only the first is used */
    struct noise noise;
};

struct group {
    size_t count;
    bool transposed;
    const uint8_t *rho[ML_KEM_MAX_JOBS];
    size_t entries_queued;
    union entry ring[RING];

    /* The rest is secret. */
    struct sponges sponges;
    struct pke_scratch scratch;
    _Alignas(64) uint8_t ciphertext[CIPHERTEXT_BYTES + PACKING_OVERRUN];
    struct job_secrets jobs[ML_KEM_MAX_JOBS];
};

INLINE void start_group(struct group *group, size_t count, bool transposed) {
    group->count = count;
    group->transposed = transposed;
    group->entries_queued = group->sponges.count = 0;
}

INLINE void wipe_group(struct group *group) {
    char *first = (char *)&group->sponges.relay;
    cb_wipe(first, (size_t)((char *)&group->jobs[group->count] - first));
}

/* ---- FIPS 203's hash functions --------------------------------------------------------------- */

INLINE void queue_h(struct group *group, size_t job, const uint8_t *ek) {
    const struct shape shape = {RATE_256, EK_BYTES / 8, SEED_BYTES / 8};
    enqueue(&group->sponges, shape, ek, SHA3_END, &group->jobs[job].from_h);
}

INLINE void queue_j(struct group *group, size_t job, const uint8_t *z_and_c) {
    const struct shape shape = {RATE_256, (SEED_BYTES + CIPHERTEXT_BYTES) / 8, SEED_BYTES / 8};
    enqueue(&group->sponges, shape, z_and_c, SHAKE_END, &group->jobs[job].from_j);
}

INLINE void queue_g(struct group *group, uint8_t bytes, uint64_t last_word) {
    const struct shape shape = {RATE_512, bytes / 8, 2 * SEED_BYTES / 8};
    for (struct job_secrets *job = group->jobs; job < group->jobs + group->count; job++) {
        enqueue(&group->sponges, shape, (uint8_t *)&job->into_g, last_word, &job->from_g);
    }
}

INLINE void queue_noise(struct group *group, size_t polys) {
    const struct shape shape = {RATE_256, SEED_BYTES / 8, NOISE_BYTES / 8};
    for (struct job_secrets *job = group->jobs; job < group->jobs + group->count; job++) {
        for (size_t n = 0; n < polys; n++) {
            enqueue(&group->sponges, shape, job->from_g.second, n | SHAKE_END << 8,
                    job->noise.bytes[n]);
        }
    }
}

/* Queues the next entries, when the jobs before `job` have finished with theirs. */
OUT_OF_LINE void queue_entries(struct group *group, size_t job) {
    const struct shape shape = {RATE_128, SEED_BYTES / 8, UNTIL_SAMPLED};
    const size_t total = ENTRIES * group->count, first = group->entries_queued;
    const size_t end = total - ENTRIES * job <= RING ? total : first + ENTRIES_AT_ONCE;
    for (size_t n = first; n < end; n++) {
        const size_t row = n % ENTRIES / RANK, column = n % RANK;
        const size_t indices = group->transposed ? row | column << 8 : column | row << 8;
        enqueue(&group->sponges, shape, group->rho[n / ENTRIES], indices | SHAKE_END << 16,
                &group->ring[n % RING]);
    }
    group->entries_queued = end;
}

/* Ask for the jobs' matrices in order. Each lasts until the next is asked for. */
INLINE struct matrix matrix_of(struct group *group, size_t job) {
    if (group->entries_queued < ENTRIES * (job + 1)) {
        queue_entries(group, job);
        run_sponges(&group->sponges);
    }
    struct matrix matrix;
    for (size_t n = 0; n < ENTRIES; n++) {
        matrix.rows[n / RANK][n % RANK] = group->ring[(ENTRIES * job + n) % RING].v;
    }
    return matrix;
}

/* ---- The operations -------------------------------------------------------------------------- */

static uint32_t keygen(const struct aesni_job *jobs, size_t count) {
    struct group group;
    start_group(&group, count, false);
    for (size_t i = 0; i < count; i++) {
        memcpy(&group.jobs[i].into_g, jobs[i].in, 2 * SEED_BYTES);
    }
    queue_g(&group, SEED_BYTES, RANK | SHA3_END << 8);
    run_sponges(&group.sponges);
    for (size_t i = 0; i < count; i++) {
        group.rho[i] = group.jobs[i].from_g.first;
        cb_declassify(group.rho[i], SEED_BYTES);
    }
    queue_entries(&group, 0);
    queue_noise(&group, 2 * RANK);
    run_sponges(&group.sponges);
    for (size_t i = 0; i < count; i++) {
        uint8_t *ek = jobs[i].out, *dk = ek + EK_BYTES;
        const struct matrix matrix = matrix_of(&group, i);
        pke_keygen(&group.scratch, ek, dk, &matrix, &group.jobs[i].noise);
        memcpy(ek + KEY_VECTOR_BYTES, group.rho[i], SEED_BYTES);
        memcpy(dk + DK_EK, ek, EK_BYTES);
    }
    for (size_t i = 0; i < count; i++) {
        queue_h(&group, i, jobs[i].out);
    }
    run_sponges(&group.sponges);
    for (size_t i = 0; i < count; i++) {
        uint8_t *dk = jobs[i].out + EK_BYTES;
        memcpy(dk + DK_HASH, group.jobs[i].from_h.first, SEED_BYTES);
        memcpy(dk + DK_Z, group.jobs[i].into_g.second, SEED_BYTES);
    }
    wipe_group(&group);
    return 0;
}

static uint32_t encaps(const struct aesni_job *jobs, size_t count) {
    struct group group;
    start_group(&group, count, true);
    for (size_t i = 0; i < count; i++) {
        group.rho[i] = jobs[i].in + KEY_VECTOR_BYTES;
        queue_h(&group, i, jobs[i].in);
    }
    queue_entries(&group, 0);
    run_sponges(&group.sponges);
    for (size_t i = 0; i < count; i++) {
        memcpy(group.jobs[i].into_g.first, jobs[i].in + EK_BYTES, SEED_BYTES);
        memcpy(group.jobs[i].into_g.second, group.jobs[i].from_h.first, SEED_BYTES);
    }
    queue_g(&group, 2 * SEED_BYTES, SHA3_END);
    run_sponges(&group.sponges);
    queue_noise(&group, 2 * RANK + 1);
    run_sponges(&group.sponges);
    uint32_t rejected = 0;
    for (size_t i = 0; i < count; i++) {
        const struct job_secrets *job = &group.jobs[i];
        const struct matrix matrix = matrix_of(&group, i);
        const bool unreduced = pke_encrypt(&group.scratch, jobs[i].out, jobs[i].in, &matrix,
                                           &job->noise, job->into_g.first);
        rejected |= (uint32_t)unreduced << i;
        memcpy(jobs[i].out + CIPHERTEXT_BYTES, job->from_g.first, SEED_BYTES);
    }
    wipe_group(&group);
    return rejected;
}

/* Writes K if the ciphertexts are equal, and otherwise the rejection secret. */
INLINE void choose_secret(uint8_t *out, const struct job_secrets *job, const uint8_t *given,
                          const uint8_t *expected) {
    vec differences = vec_zero();
    for (size_t i = 0; i < CIPHERTEXT_BYTES; i += VEC_BYTES) {
        differences |= vec_load(given + i) ^ vec_load(expected + i);
    }
    const uint64_t any = or_of_elements(differences);
    uint64_t spoilt = 0 - ((any | (0 - any)) >> 63);
    __asm__("" : "+r"(spoilt)); /* so that the compiler cannot make a branch of it */
    for (size_t i = 0; i < SEED_BYTES; i += 8) {
        uint64_t secret, rejection;
        memcpy(&secret, job->from_g.first + i, 8);
        memcpy(&rejection, job->from_j.first + i, 8);
        secret ^= spoilt & (secret ^ rejection);
        memcpy(out + i, &secret, 8);
    }
}

static uint32_t decaps(const struct aesni_job *jobs, size_t count) {
    struct group group;
    start_group(&group, count, true);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *dk = jobs[i].in;
        cb_declassify(dk + DK_EK, EK_BYTES + SEED_BYTES);
        group.rho[i] = dk + DK_EK + KEY_VECTOR_BYTES;
        pke_decrypt(&group.scratch, group.jobs[i].into_g.first, dk, dk + DK_BYTES);
        memcpy(group.jobs[i].into_g.second, dk + DK_HASH, SEED_BYTES);
        queue_h(&group, i, dk + DK_EK);
    }
    for (size_t i = 0; i < count; i++) {
        queue_j(&group, i, jobs[i].in + DK_Z);
    }
    queue_entries(&group, 0);
    queue_g(&group, 2 * SEED_BYTES, SHA3_END);
    run_sponges(&group.sponges);
    queue_noise(&group, 2 * RANK + 1);
    run_sponges(&group.sponges);
    uint32_t rejected = 0;
    for (size_t i = 0; i < count; i++) {
        const struct job_secrets *job = &group.jobs[i];
        const uint8_t *dk = jobs[i].in;
        const struct matrix matrix = matrix_of(&group, i);
        /* FIPS 203 checks only the hash of a dk, whose t may be unreduced. */
        (void)pke_encrypt(&group.scratch, group.ciphertext, dk + DK_EK, &matrix, &job->noise,
                          job->into_g.first);
        rejected |= (uint32_t)(memcmp(job->from_h.first, dk + DK_HASH, SEED_BYTES) != 0) << i;
        choose_secret(jobs[i].out, job, dk + DK_BYTES, group.ciphertext);
    }
    wipe_group(&group);
    return rejected;
}

const struct ml_kem_kernels TIER_KERNELS = {keygen, encaps, decaps};
