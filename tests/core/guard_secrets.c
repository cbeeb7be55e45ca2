/* For Valgrind. Inputs and random numbers are marked undefined, so it reports any branch or address
 * in the guard that depends on them, and any memory that still does when it is freed.
 *
 *     guard-secrets SCRIPTED.so WIDTH N E P Q
 *
 * The numbers are in hex. The backend returns its input, which passes the check only if E is 1. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>

#include "aesni/cpu.h"
#include "harness/ops/rsa/library/guard_key.h"
#include "harness/ops/rsa/library/steps.h"

enum { JOBS = 9 }; /* full passes of either kind of lanes, and a job that goes singly */

static long width;

static void require(bool holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "expected %s\n", what);
        exit(1);
    }
}

static bool is_secret(const uint8_t *byte) {
    uint8_t undefined_bits = 0;
    return VALGRIND_GET_VBITS(byte, &undefined_bits, 1) == 1 && undefined_bits != 0;
}

/* Whether a random number is usable, and whether a result is right, are no secrets. */
static bool published(bool verdict) {
    VALGRIND_MAKE_MEM_DEFINED(&verdict, sizeof verdict);
    return verdict;
}

static void *unmarked(void *block, size_t len) {
    VALGRIND_MAKE_MEM_DEFINED(block, len);
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(struct x86_features, x86_detect, void) {
    struct x86_features features = __real_x86_detect();
    features.ifma &= width == 8;
    features.fma &= width == 4;
    return features;
}

WRAP(ssize_t, getrandom, void *bytes, size_t len, unsigned flags) {
    const ssize_t got = __real_getrandom(bytes, len, flags);
    VALGRIND_MAKE_MEM_UNDEFINED(bytes, len);
    return got;
}

/* By now the input has been found to be below n. */
WRAP(cb_status, guard_add, struct op_batch *batch, cb_key *key, cb_task *task, cb_error *error) {
    VALGRIND_MAKE_MEM_UNDEFINED(task->in, task->len);
    return __real_guard_add(batch, key, task, error);
}

WRAP(bool, limbs_less, const limb *a, const limb *b, size_t len) {
    return published(__real_limbs_less(a, b, len));
}

WRAP(bool, limbs_equal, const limb *a, const limb *b, size_t len) {
    return published(__real_limbs_equal(a, b, len));
}

WRAP(bool, montgomery_invert, const struct montgomery *field, limb *inverse, const limb *a) {
    return published(__real_montgomery_invert(field, inverse, a));
}

WRAP(void *, malloc, size_t len) {
    return unmarked(__real_malloc(len), len);
}

WRAP(void *, aligned_alloc, size_t alignment, size_t len) {
    return unmarked(__real_aligned_alloc(alignment, len), len);
}

WRAP(void, free, void *block) {
    (void)VALGRIND_CHECK_MEM_IS_DEFINED(block, malloc_usable_size(block));
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static cb_status open_backend(const cb_option *options, uint64_t count, cb_info *info,
                              void **instance, cb_error *error) {
    (void)options, (void)count, (void)instance, (void)error;
    static const cb_capability capability = CB_CAP_RSA(CB_RSA_PRIVATE, 0);
    info->capabilities = &capability;
    info->capability_count = 1;
    return CB_OK;
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material, void **key,
                             cb_error *error) {
    (void)instance, (void)op, (void)material, (void)key, (void)error;
    return CB_OK;
}

static cb_status run(void *instance, cb_work *work, cb_error *error) {
    (void)instance, (void)error;
    for (const cb_task *task = work->tasks; task < work->tasks + work->count; task++) {
        require(is_secret(task->in + task->len - 1), "marked inputs, under Valgrind");
        memcpy(task->out, task->in, task->len);
    }
    return CB_OK;
}

static cb_bytes from_hex(const char *hex, uint8_t *bytes) {
    const size_t len = strlen(hex) / 2;
    for (size_t i = 0; i < len; i++) {
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    }
    return (cb_bytes){bytes, len};
}

int main(int argc, char **argv) {
    static uint8_t parts[4][CB_MAX_NUMBER_BYTES], numbers[JOBS][CB_MAX_NUMBER_BYTES];
    require(argc == 7, "six arguments");
    /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the test names the plug-in */
    cb_backend_table *table = dlsym(dlopen(argv[1], RTLD_NOW), "cb_backend_entry");
    *table = (cb_backend_table){CB_BACKEND_HEADER, .name = "echo", .open = open_backend,
                                .prepare_key = prepare_key, .run = run};
    width = strtol(argv[2], NULL, 10);
    const cb_key_material material = {.size = sizeof material,
                                      .n = from_hex(argv[3], parts[0]),
                                      .e = from_hex(argv[4], parts[1]),
                                      .p = from_hex(argv[5], parts[2]),
                                      .q = from_hex(argv[6], parts[3])};
    const uint64_t len = material.n.len;
    const cb_op op = CB_OP(CB_RSA_PRIVATE, 8 * len);
    cb_backend *backend = NULL;
    cb_key *key = NULL;
    require(cb_open(argv[1], &backend, NULL) == CB_OK, "a backend");
    require(cb_key_new(backend, op, &material, &key, NULL) == CB_OK, "a key of whole bytes");

    cb_job jobs[JOBS];
    for (size_t i = 0; i < JOBS; i++) {
        memset(numbers[i] + 1, 0x35, len - 1);
        jobs[i] = (cb_job){
            .key = key, .in = numbers[i], .in_len = len, .out = numbers[i], .out_len = len};
    }
    cb_batch batch = {.size = sizeof batch, .op = op, .jobs = jobs, .count = JOBS};
    puts(cb_status_name(cb_run(backend, &batch, NULL)));
    cb_key_free(key);
    cb_close(backend);
    return 0;
}
