/* Usage: valgrind symmetric-secrets BACKEND.so OP-PATTERN [OPTION VALUE]...
 *
 * Runs the backend's symmetric operations with keys, messages, AAD and GHASH's starting value
 * marked undefined, so that Valgrind reports any branch or address that depends on them. It calls
 * the backend directly, since the library branches on whether a tag matched, which is public.
 *
 * Prints a line for each operation: its name, Valgrind's count of errors, and the number of results
 * that no secret reached, which would mean that Valgrind had lost track. */
#include <cipherbed/backend.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>

enum { MAX_LEN = 4096, MAX_JOBS = 35, MAX_OPTIONS = 4, KEYS = 3 };

static const cb_backend_table *backend;
static void *instance;
static cb_error error;
static uint8_t secret[MAX_LEN], public_iv[MAX_LEN], buffers[MAX_JOBS][MAX_LEN],
    outs[MAX_JOBS][MAX_LEN];
static unsigned untainted;

static void require(bool condition, const char *what) {
    if (!condition) {
        (void)fprintf(stderr, "%s: %s\n", what, error.message);
        exit(2);
    }
}

static bool is_tainted(const uint8_t *start) {
    uint32_t undefined_bits = 0;
    require(VALGRIND_GET_VBITS(start, &undefined_bits, sizeof undefined_bits) == 1, "no Valgrind");
    return undefined_bits != 0;
}

/* A batch whose lengths go up from `shape`'s by `spread`. */
static void run_batch(cb_op op, void *keys[KEYS], cb_task shape, size_t count, size_t spread,
                      bool in_place) {
    cb_task tasks[MAX_JOBS];
    for (size_t i = 0; i < count; i++) {
        tasks[i] = shape;
        tasks[i].key = keys[i % KEYS];
        tasks[i].len += i * spread;
        tasks[i].in = buffers[i];
        tasks[i].out = in_place ? buffers[i] : outs[i];
        VALGRIND_MAKE_MEM_DEFINED(outs[i], sizeof(uint32_t));
        VALGRIND_MAKE_MEM_UNDEFINED(buffers[i], MAX_LEN);
    }
    cb_work work = {.size = sizeof work, .op = op, .tasks = tasks, .count = count};
    require(backend->run(instance, &work, &error) == CB_OK, "run");
    for (size_t i = 0; i < count; i++) {
        untainted += tasks[i].len > 0 && !is_tainted(tasks[i].out);
        untainted += shape.tag_len > 0 && !is_tainted(tasks[i].tag);
    }
}

static void run_shapes(cb_op op, const char *name, void *keys[KEYS]) {
    const bool gcm = strstr(name, "gcm"), aead = gcm || strstr(name, "chacha");
    const size_t step = strstr(name, "ecb") || strstr(name, "cbc") ? 16 : 1;
    const cb_task usual = {.iv = CB_OP_ALGORITHM(op) == CB_GHASH ? secret : public_iv,
                           .iv_len = aead ? 12 : 16,
                           .aad = secret,
                           .aad_len = aead ? 13 : 0,
                           .tag_len = aead ? 16 : 0};
    /* Every tail, after none and after several passes of a main loop. Some jobs share their work
     * with their neighbours: four tiny ones, or two long ones. */
    for (cb_task shape = usual; shape.len < 1100;
         shape.len += shape.len < 290 || step > 1 ? step : 7) {
        run_batch(op, keys, shape, shape.len <= 64 ? 5 : shape.len <= 512 ? 1 : 2, 0, false);
    }
    /* Every number of lanes, draining unevenly, and long enough for their start to be staggered. */
    for (size_t count = 2; count <= MAX_JOBS; count += count < 19 ? 1 : 4) {
        cb_task shape = usual;
        shape.len = count == MAX_JOBS ? MAX_LEN / 2 : 320;
        run_batch(op, keys, shape, count, 16, false);
        run_batch(op, keys, shape, count, 0, true);
    }
    /* Any other IV is hashed, which makes the counter secret. */
    for (size_t len = 1; gcm && len < 300; len += len < 33 ? 1 : 37) {
        cb_task shape = usual;
        shape.len = len % 2 ? 1000 + len : len;
        shape.aad_len = len - 1;
        run_batch(op, keys, shape, 1, 0, false);
        shape.iv_len = len;
        run_batch(op, keys, shape, 1, 0, false);
    }
}

static void run_op(cb_op op, const char *name) {
    static const size_t hmac_key_lens[KEYS] = {20, 64, 150};
    const unsigned errors_before = VALGRIND_COUNT_ERRORS;
    const bool keyed = strncmp(name, "sha", 3) != 0;
    void *keys[KEYS] = {NULL};
    for (size_t i = 0; keyed && i < KEYS; i++) {
        const size_t len = CB_OP_BITS(op) ? CB_OP_BITS(op) / 8
                           : *name == 'h' ? hmac_key_lens[i]
                           : *name == 'c' ? 32
                                          : 16;
        const cb_key_material material = {.size = sizeof material, .secret = {secret, len}};
        require(backend->prepare_key(instance, op, &material, &keys[i], &error) == CB_OK, "key");
    }
    untainted = 0;
    run_shapes(op, name, keys);
    for (size_t i = 0; keyed && i < KEYS; i++) {
        backend->free_key(instance, op, keys[i]);
    }
    printf("%s %u %u\n", name, VALGRIND_COUNT_ERRORS - errors_before, untainted);
}

int main(int argc, char **argv) {
    require(argc >= 3 && argc <= 3 + 2 * MAX_OPTIONS, "usage");
    /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): loading it is the job */
    void *library = dlopen(argv[1], RTLD_NOW);
    backend = library ? dlsym(library, "cb_backend_entry") : NULL;
    require(backend != NULL, argv[1]);
    cb_option options[MAX_OPTIONS];
    size_t option_count = 0;
    for (int i = 3; i + 1 < argc; i += 2) {
        options[option_count++] = (cb_option){argv[i], argv[i + 1]};
    }
    cb_info info = {.size = sizeof info};
    require(backend->open(options, option_count, &info, &instance, &error) == CB_OK, "open");
    VALGRIND_MAKE_MEM_UNDEFINED(secret, sizeof secret);
    for (uint32_t i = 0; cb_op_at(i); i++) {
        char name[CB_OP_NAME_SIZE];
        const cb_op op = cb_op_at(i);
        cb_op_name(op, name);
        if (cb_find_capability(&info, op) && fnmatch(argv[2], name, FNM_EXTMATCH) == 0) {
            run_op(op, name);
        }
    }
    if (backend->close) {
        backend->close(instance);
    }
    return 0;
}
