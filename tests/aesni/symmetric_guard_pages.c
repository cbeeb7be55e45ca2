/* Usage: symmetric-guard-pages OP BEFORE AFTER SPEC...
 *
 * Runs OP on each backend with every length up to USUAL_MAX of the message, and of the IV, AAD and
 * key where those vary. ChaCha20's messages go on to MAX_LEN, since its widest pass takes 2,048.
 * Every buffer starts right after an unmapped page, and then ends right before one. Results must
 * equal ref's. Prints how many jobs were compared.
 *
 * BEFORE and AFTER are 0, or else push the input that many bytes over the edge, which must crash.
 */
#include <cipherbed/cipherbed.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { USUAL_MAX = 1100, MAX_LEN = 2200, MAX_JOBS = 33, MAX_SPECS = 8, TAG_LEN = 16 };
enum buffer { IN, OUT, IV, AAD, TAG, KEY, BUFFERS };

struct lengths {
    size_t of[BUFFERS];
};

static cb_op op;
static bool keyed;
static cb_error error;
static cb_backend *ref, *backends[MAX_SPECS];
static size_t backend_count, page_size, compared;
static long overhang[2];
static uint8_t *pages[MAX_JOBS][BUFFERS];
static uint8_t contents[BUFFERS][MAX_LEN]; /* OUT and TAG are what ref gave */

static void require(bool condition, const char *what, const struct lengths *len) {
    static const char *const names[BUFFERS] = {"in", "out", "iv", "aad", "tag", "key"};
    if (!condition) {
        (void)fprintf(stderr, "%s: %s\n", what, error.message);
        for (int buffer = 0; len && buffer < BUFFERS; buffer++) {
            (void)fprintf(stderr, "%s %zu\n", names[buffer], len->of[buffer]);
        }
        exit(1);
    }
}

static bool is_chacha(void) {
    return op == CB_OP(CB_CHACHA20_POLY1305_ENC, 0) || op == CB_OP(CB_CHACHA20_POLY1305_DEC, 0);
}

/* The operation itself, or the encryption that makes an AEAD decryption's input. */
static cb_op sealing_op(void) {
    return is_chacha()                             ? CB_OP(CB_CHACHA20_POLY1305_ENC, 0)
           : CB_OP_ALGORITHM(op) == CB_AES_GCM_DEC ? CB_OP(CB_AES_GCM_ENC, CB_OP_BITS(op))
                                                   : op;
}

static uint8_t *guarded_page(void) {
    uint8_t *mapped = mmap(NULL, 3 * page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mapped != MAP_FAILED, "mmap", NULL);
    require(mprotect(mapped + page_size, page_size, PROT_READ | PROT_WRITE) == 0, "mprotect", NULL);
    return mapped + page_size;
}

static cb_key *new_key(cb_backend *backend, cb_op key_op, const uint8_t *secret, size_t len) {
    const cb_key_material material = {.size = sizeof material, .secret = {secret, len}};
    cb_key *key = NULL;
    if (keyed) {
        require(cb_key_new(backend, key_op, &material, &key, &error) == CB_OK, "key", NULL);
    }
    return key;
}

static cb_job job_on(const cb_key *key, uint8_t *const at[BUFFERS], const struct lengths *len) {
    return (cb_job){.key = key,
                    .in = at[IN],
                    .in_len = len->of[IN],
                    .out = at[OUT],
                    .out_len = len->of[OUT],
                    .iv = at[IV],
                    .iv_len = len->of[IV],
                    .aad = at[AAD],
                    .aad_len = len->of[AAD],
                    .tag = at[TAG],
                    .tag_len = len->of[TAG]};
}

static void run(cb_backend *backend, cb_op run_op, cb_job *jobs, size_t count,
                const struct lengths *len) {
    cb_batch batch = {.size = sizeof batch, .op = run_op, .jobs = jobs, .count = count};
    require(cb_run(backend, &batch, &error) == CB_OK, "run", len);
}

/* For AEAD decryption, ref encrypts, and then its output is the input. */
static void consult_ref(const struct lengths *len) {
    const cb_op ref_op = sealing_op();
    const bool opening = ref_op != op;
    uint8_t *at[BUFFERS];
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        at[buffer] = contents[buffer];
    }
    at[IN] = contents[opening ? OUT : IN];
    at[OUT] = contents[opening ? IN : OUT];
    cb_key *key = new_key(ref, ref_op, at[KEY], len->of[KEY]);
    cb_job job = job_on(key, at, len);
    run(ref, ref_op, &job, 1, len);
    cb_key_free(key);
}

static uint8_t *place(size_t job, enum buffer buffer, const struct lengths *len, bool at_end) {
    const bool result = buffer == OUT || (buffer == TAG && op == sealing_op());
    uint8_t *at = pages[job][buffer] + (at_end ? page_size - len->of[buffer] : 0);
    if (result) {
        memset(at, 0xa5, len->of[buffer]);
    } else {
        memcpy(at, contents[buffer], len->of[buffer]);
    }
    return buffer != IN ? at : at_end ? at + overhang[1] : at - overhang[0];
}

static void try_batch(cb_backend *backend, const cb_key *key, const struct lengths *len,
                      size_t count, bool at_end, bool in_place) {
    cb_job jobs[MAX_JOBS];
    for (size_t job = 0; job < count; job++) {
        uint8_t *at[BUFFERS];
        for (int buffer = 0; buffer < KEY; buffer++) {
            at[buffer] = place(job, buffer, len, at_end);
        }
        at[OUT] = in_place ? at[IN] : at[OUT];
        jobs[job] = job_on(key, at, len);
    }
    run(backend, op, jobs, count, len);
    for (size_t job = 0; job < count && !overhang[0] && !overhang[1]; job++, compared++) {
        require(memcmp(jobs[job].out, contents[OUT], len->of[OUT]) == 0, "wrong output", len);
        require(memcmp(jobs[job].tag, contents[TAG], len->of[TAG]) == 0, "wrong tag", len);
    }
}

/* Alone, and in a batch whose size goes round all the numbers of lanes. ChaCha20's lanes hold
 * blocks, so ten jobs are enough to reach all its code. */
static void try_lengths(struct lengths len) {
    static size_t turn;
    const size_t count = 2 + turn++ % (is_chacha() ? 9 : MAX_JOBS - 1);
    len.of[OUT] = cb_op_output_length(op, len.of[IN]);
    consult_ref(&len);
    for (size_t i = 0; i < backend_count; i++) {
        for (int at_end = 0; at_end < 2; at_end++) {
            cb_key *key = new_key(backends[i], op, place(0, KEY, &len, at_end), len.of[KEY]);
            for (int in_place = 0; in_place <= (CB_OP_BITS(op) || is_chacha()); in_place++) {
                try_batch(backends[i], key, &len, 1, at_end, in_place);
                try_batch(backends[i], key, &len, count, at_end, in_place);
            }
            cb_key_free(key);
        }
    }
}

static void sweep(struct lengths len, enum buffer buffer, size_t least, size_t step) {
    const size_t most = buffer == IN && is_chacha() ? MAX_LEN : USUAL_MAX;
    for (len.of[buffer] = least; len.of[buffer] <= most; len.of[buffer] += step) {
        try_lengths(len);
    }
}

static void sweep_all(const char *name) {
    const bool gcm = strstr(name, "gcm"), cbc = strstr(name, "cbc"), ecb = strstr(name, "ecb");
    const bool aead = gcm || is_chacha();
    const struct lengths usual = {{
        [IN] = 40,
        [IV] = aead                         ? 12
               : ecb || strstr(name, "sha") ? 0
                                            : 16,
        [AAD] = aead ? 13 : 0,
        [TAG] = aead ? TAG_LEN : 0,
        [KEY] = CB_OP_BITS(op) ? CB_OP_BITS(op) / 8
                : is_chacha()  ? 32
                               : 16,
    }};
    sweep(usual, IN, 0, cbc || ecb ? 16 : 1);
    if (gcm) {
        sweep(usual, IV, 1, 1);
    }
    if (aead) {
        sweep(usual, AAD, 0, 1);
    } else if (strstr(name, "hmac")) {
        sweep(usual, KEY, 0, 1);
    }
}

int main(int argc, char **argv) {
    require(argc > 4 && argc - 4 <= MAX_SPECS, "usage", NULL);
    require(cb_op_parse(argv[1], &op, &error) == CB_OK, argv[1], NULL);
    keyed = strncmp(argv[1], "sha", 3) != 0;
    overhang[0] = strtol(argv[2], NULL, 10);
    overhang[1] = strtol(argv[3], NULL, 10);
    require(cb_open("ref", &ref, &error) == CB_OK, "ref", NULL);
    for (int i = 4; i < argc; i++) {
        require(cb_open(argv[i], &backends[backend_count++], &error) == CB_OK, argv[i], NULL);
    }
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    uint32_t noise = 1;
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        for (size_t job = 0; job < MAX_JOBS; job++) {
            pages[job][buffer] = guarded_page();
        }
        for (size_t i = 0; i < MAX_LEN; i++) {
            noise = noise * 1664525 + 1013904223;
            contents[buffer][i] = (uint8_t)(noise >> 24);
        }
    }
    sweep_all(argv[1]);
    printf("%zu\n", compared);
    return 0;
}
