#include "harness/bench/workload.h"

#include <cipherbed/backend.h>
#include <stdlib.h>
#include <sys/param.h>

#include "harness/core/ops.h"
#include "harness/util/facts.h"

/* As in a TLS 1.2 record. */
#define GCM_IV_BYTES 12
#define GCM_AAD_BYTES 13

/* A batch repeats its jobs after about this many, so that the oracle's work stays small. */
#define DISTINCT_JOBS 16

uint64_t exponents_wanted(const cb_info *info) {
    const uint64_t wanted = strtoull(fact_value(info, "exponents_per_modulus"), NULL, 10);
    return MIN(wanted, MAX_EXPONENTS_PER_MODULUS);
}

bool guards_itself(const cb_info *info) {
    return strncmp(fact_value(info, "rsa"), "evp", 3) == 0;
}

/* Whole rounds of the keys and of the mix of lengths. */
static uint64_t distinct_jobs(const struct bench_point *point) {
    const uint64_t keys = point_keys(point) ? point_keys(point) : 1;
    const bool mixed = message_length(point, 0) != message_length(point, 1);
    uint64_t count = keys;
    while (count < DISTINCT_JOBS || (mixed && count % IMIX_PERIOD)) {
        count += keys;
    }
    return MIN(count, point->batch);
}

static cb_bytes random_bytes(struct arena *arena, struct prng *prng, uint64_t len) {
    uint8_t *data = arena_alloc(arena, len, 1);
    prng_fill(prng, data, len);
    return (cb_bytes){data, len};
}

static cb_key_material make_key(const struct bench_point *point, uint64_t index,
                                struct prime_cache *primes, struct arena *arena,
                                struct prng *prng) {
    const cb_op op = point->op;
    const struct algorithm *algorithm = algorithm_of(op);
    cb_key_material key = {.size = sizeof key};
    if (point->exponents_per_modulus) {
        return rsa_shared_test_key(primes, arena, CB_OP_BITS(op), index,
                                   point->exponents_per_modulus);
    }
    if (algorithm->key == KEY_RSA_PRIVATE) {
        return rsa_test_key(primes, arena, CB_OP_BITS(op), index);
    }
    if (!works_on_numbers(algorithm)) {
        key.secret = random_bytes(
            arena, prng, algorithm->key == KEY_AES ? op_key_bytes(op) : algorithm->digest_bytes);
        return key;
    }
    key.n = random_odd_number(arena, prng, CB_OP_BITS(op)); /* nothing here needs its factors */
    if (algorithm->key == KEY_MODEXP) {
        key.d = random_odd_number(arena, prng, CB_OP_BITS(op));
    } else {
        key.e = usual_public_exponent;
    }
    return key;
}

static struct job_request make_job(const struct bench_point *point, uint64_t index,
                                   struct arena *arena, struct prng *prng) {
    const struct algorithm *algorithm = algorithm_of(point->op);
    const uint64_t keys = point_keys(point);
    struct job_request job = {.key = keys ? index % keys : NO_KEY,
                              .in = random_bytes(arena, prng, message_length(point, index)),
                              .in_place = algorithm->digest_bytes == 0};
    if (works_on_numbers(algorithm)) { /* one bit shorter than the modulus */
        *(uint8_t *)job.in.data &= (uint8_t)(0x7f >> (8 * job.in.len - CB_OP_BITS(point->op)));
    } else if (algorithm->authenticated) {
        job.iv = random_bytes(arena, prng, GCM_IV_BYTES);
        job.aad = random_bytes(arena, prng, GCM_AAD_BYTES);
        job.tag.len = BLOCK_BYTES;
    } else if (algorithm->iv == IV_BLOCK) {
        job.iv = random_bytes(arena, prng, BLOCK_BYTES);
    }
    return job;
}

static cb_bytes copy_bytes(struct arena *arena, cb_bytes bytes) {
    return (cb_bytes){arena_copy(arena, bytes.data, bytes.len), bytes.len};
}

static struct job_result *consult(struct worker *oracle, const struct run_request *work,
                                  struct arena *arena, cb_error *error) {
    const struct run_result *result;
    if (worker_run(oracle, work, &result, error) != WORKER_OK) {
        return NULL;
    }
    struct job_result *answers = arena_alloc(arena, work->job_count, sizeof *answers);
    for (uint64_t i = 0; i < work->job_count; i++) {
        if (result->jobs[i].status != CB_OK) {
            cb_fail(error, result->jobs[i].status, "%s", result->jobs[i].message);
            return NULL;
        }
        answers[i].out = copy_bytes(arena, result->jobs[i].out);
        answers[i].tag = copy_bytes(arena, result->jobs[i].tag);
    }
    return answers;
}

/* Encrypting the random message gives a ciphertext and its tag. Encrypting that gives the message
 * again, with the tag under which it can be decrypted in turn. */
static struct job_result *make_authentic(struct worker *oracle, struct bench_request *request,
                                         struct job_request *jobs, struct arena *arena,
                                         cb_error *error) {
    struct run_request sealing = request->work;
    sealing.op = CB_OP(CB_AES_GCM_ENC, CB_OP_BITS(sealing.op));
    const struct job_result *sealed = consult(oracle, &sealing, arena, error);
    for (uint64_t i = 0; sealed && i < sealing.job_count; i++) {
        jobs[i].in = sealed[i].out;
        jobs[i].tag = sealed[i].tag;
    }
    struct job_result *opened = sealed ? consult(oracle, &sealing, arena, error) : NULL;
    cb_bytes *return_tags = arena_alloc(arena, sealing.job_count, sizeof *return_tags);
    for (uint64_t i = 0; opened && i < sealing.job_count; i++) {
        return_tags[i] = opened[i].tag;
    }
    request->return_tags = return_tags;
    request->return_tag_count = sealing.job_count;
    return opened;
}

bool workload_build(const struct bench_point *point, struct workload_source *source,
                    struct arena *arena, struct bench_request *request, cb_error *error) {
    struct prng prng = {point->op};
    const uint64_t key_count = point_keys(point), job_count = distinct_jobs(point);
    cb_key_material *keys = arena_alloc(arena, key_count, sizeof *keys);
    struct job_request *jobs = arena_alloc(arena, job_count, sizeof *jobs);
    for (uint64_t i = 0; i < key_count; i++) {
        keys[i] = make_key(point, i, &source->primes, arena, &prng);
    }
    for (uint64_t i = 0; i < job_count; i++) {
        jobs[i] = make_job(point, i, arena, &prng);
    }
    *request = (struct bench_request){
        .work = {point->op, CB_RSA_NO_BLINDING | CB_RSA_NO_FAULT_CHECK, keys, key_count, jobs,
                 job_count},
        .batch = point->batch,
        .threads = point->threads,
    };
    request->expected.job_count = job_count;
    request->expected.jobs = CB_OP_ALGORITHM(point->op) == CB_AES_GCM_DEC
                                 ? make_authentic(source->oracle, request, jobs, arena, error)
                                 : consult(source->oracle, &request->work, arena, error);
    return request->expected.jobs != NULL;
}
