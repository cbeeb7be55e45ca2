#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "harness/cli/commands.h"
#include "harness/cli/session.h"
#include "harness/core/ops.h"
#include "harness/formats/key_file.h"
#include "harness/util/file.h"
#include "harness/util/text.h"

#define MIB ((size_t)1 << 20)

struct run_options {
    const char *key, *iv, *aad, *key_file, *key_format, *modulus, *exponent, *padding, *bare;
};

struct run {
    struct session session;
    struct run_options given;
    char op_name[CB_OP_NAME_SIZE];
    const struct algorithm *algorithm;
    struct run_request request;
    cb_key_material key;
    struct job_request job;
    uint32_t signed_hash; /* or 0 */
    bool unpads;
    uint64_t leading_zeros; /* of the output, for a modulus shorter than the operation's */
};

static bool check_relevance(const struct run *run) {
    const struct run_options *given = &run->given;
    const enum key_kind kind = run->algorithm->key;
    const bool has_secret = kind != KEY_NONE && !works_on_numbers(run->algorithm);
    const bool is_rsa = kind == KEY_RSA_PRIVATE || kind == KEY_RSA_PUBLIC;
    const bool by_numbers = kind == KEY_MODEXP || (kind == KEY_RSA_PUBLIC && !given->key_file &&
                                                   (given->modulus || given->exponent));
    const bool needs_iv = run->algorithm->iv == IV_BLOCK || run->algorithm->iv == IV_NOT_EMPTY;
    const struct {
        const char *name, *value;
        bool allowed, needed;
    } rules[] = {
        {"key", given->key, has_secret, false},
        {"iv", given->iv, run->algorithm->iv != IV_NONE, needs_iv},
        {"aad", given->aad, run->algorithm->authenticated, false},
        {"key-file", given->key_file, is_rsa || has_secret, is_rsa && !by_numbers},
        {"key-format", given->key_format, has_secret && given->key_file, false},
        {"modulus", given->modulus, by_numbers, by_numbers},
        {"exponent", given->exponent, by_numbers, by_numbers},
        {"padding", given->padding, kind == KEY_RSA_PRIVATE, false},
        {"bare", given->bare, kind == KEY_RSA_PRIVATE, false},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].value ? !rules[i].allowed : rules[i].needed) {
            complain("%s %s --%s", run->op_name, rules[i].value ? "takes no" : "needs",
                     rules[i].name);
            return false;
        }
    }
    if (has_secret && !given->key == !given->key_file) {
        complain("%s %s --key or --key-file", run->op_name, given->key ? "takes either" : "needs");
        return false;
    }
    return true;
}

static bool read_hex(struct run *run, const char *option, const char *text, enum hex_kind kind,
                     cb_bytes *bytes) {
    cb_error error;
    struct arena *arena = &run->session.arena;
    const bool of_rsa_key = run->algorithm->key == KEY_RSA_PUBLIC;
    if (text && !(of_rsa_key ? key_number_read(arena, text, bytes, &error)
                             : hex_decode(arena, text, strlen(text), kind, bytes, &error))) {
        complain("--%s: %s", option, error.message);
        return false;
    }
    if (text && kind == HEX_NUMBER && bytes->len == 0) {
        complain("--%s is empty", option);
        return false;
    }
    return true;
}

static bool read_padding(struct run *run) {
    const char *padding = run->given.padding ? run->given.padding : "none";
    run->unpads = strcmp(padding, "pkcs1") == 0;
    run->signed_hash = strcmp(padding, "pkcs1-sha1") == 0     ? CB_SHA1
                       : strcmp(padding, "pkcs1-sha256") == 0 ? CB_SHA256
                                                              : 0;
    if (!run->unpads && !run->signed_hash && strcmp(padding, "none") != 0) {
        complain("--padding must be none, pkcs1, pkcs1-sha1 or pkcs1-sha256, not '%s'", padding);
        return false;
    }
    return true;
}

static bool read_key_file(struct run *run) {
    const char *path = run->given.key_file, *format = run->given.key_format;
    struct arena *arena = &run->session.arena;
    const uint64_t len =
        run->algorithm->id == CB_GHASH ? BLOCK_BYTES : CB_OP_BITS(run->request.op) / 8;
    cb_error error;
    if (strcmp(path, "-") == 0) {
        complain("--key-file cannot be standard input, which carries the message");
    } else if (format && strcmp(format, "raw") != 0 && strcmp(format, "hex") != 0) {
        complain("--key-format must be raw or hex, not '%s'", format);
    } else if (works_on_numbers(run->algorithm)
                   ? key_file_read(path, run->algorithm->key == KEY_RSA_PUBLIC, arena, &run->key,
                                   &error)
                   : key_file_read_secret(path, format, len, arena, &run->key.secret, &error)) {
        return true;
    } else {
        complain("%s", error.message);
    }
    return false;
}

static bool read_parameters(struct run *run) {
    const struct run_options *given = &run->given;
    cb_key_material *key = &run->key;
    if (given->key_file && !read_key_file(run)) {
        return false;
    }
    const bool is_modexp = run->algorithm->key == KEY_MODEXP;
    if (!read_hex(run, "key", given->key, HEX_BYTES, &key->secret) ||
        !read_hex(run, "iv", given->iv, HEX_BYTES, &run->job.iv) ||
        !read_hex(run, "aad", given->aad, HEX_BYTES, &run->job.aad) ||
        !read_hex(run, "modulus", given->modulus, HEX_NUMBER, &key->n) ||
        !read_hex(run, "exponent", given->exponent, HEX_NUMBER, is_modexp ? &key->d : &key->e)) {
        return false;
    }
    const uint64_t bits = significant_bits(key->n);
    if (is_modexp && bits > 0 && bits < CB_OP_BITS(run->request.op)) {
        run->leading_zeros = op_key_bytes(run->request.op) - (bits + 7) / 8;
        run->request.op = CB_OP(CB_MODEXP, bits);
    }
    return read_padding(run);
}

static bool prepare(struct run *run) {
    struct session *session = &run->session;
    if (!session->given.op || !session->given.backend) {
        complain("run needs --%s; see `cipherbed list`", session->given.op ? "backend" : "op");
        return false;
    }
    if (!session_prepare(session)) {
        return false;
    }
    if (session->ops.op_count != 1 || strchr(session->given.backend, ',')) {
        complain("run takes one %s", session->ops.op_count != 1 ? "operation" : "backend");
        return false;
    }
    if (session->tables != stdout) {
        complain("--json cannot be standard output, which carries the result");
        return false;
    }
    file_uses_add(&session->files, (struct file_use){.path = run->given.key_file});
    file_uses_add(&session->files, (struct file_use){.path = "-"});
    const cb_op op = session->ops.ops[0];
    cb_op_name(op, run->op_name);
    run->algorithm = algorithm_of(op);
    const bool keyed = run->algorithm->key != KEY_NONE;
    run->job.key = keyed ? 0 : NO_KEY;
    run->request = (struct run_request){
        .op = op,
        .flags = run->given.bare ? CB_RSA_NO_BLINDING | CB_RSA_NO_FAULT_CHECK : 0,
        .keys = &run->key,
        .key_count = keyed,
        .jobs = &run->job,
        .job_count = 1};
    return check_relevance(run) && read_parameters(run);
}

/* Returns the exit status, and complains unless the job succeeded or failed with `tolerated`. */
static int submit(struct run *run, cb_status tolerated, const struct job_result **outcome) {
    struct worker *worker = run->session.workers[0];
    const struct run_result *result;
    cb_error error;
    if (worker_run(worker, &run->request, &result, &error) != WORKER_OK) {
        complain("%s: %s", worker_spec(worker), error.message);
        return EXIT_BACKEND_FAILED;
    }
    *outcome = &result->jobs[0];
    const cb_status status = (*outcome)->status;
    if (status == CB_OK || status == tolerated) {
        return EXIT_ALL_WELL;
    }
    complain("%s", (*outcome)->message);
    const bool input_at_fault =
        status == CB_UNSUPPORTED || (status >= CB_BAD_ARGUMENT && status <= CB_TOO_LARGE);
    return input_at_fault ? EXIT_BAD_INPUT : EXIT_BACKEND_FAILED;
}

/* Has the key and the IV judged before any input is waited for. The job's one-byte tag is refused
 * only after they have passed, and keeps it from running. */
static int try_parameters(struct run *run) {
    const struct job_result *outcome;
    run->job.tag.len = 1;
    const int status = submit(run, CB_BAD_LENGTH, &outcome);
    run->job.tag.len = run->algorithm->authenticated ? BLOCK_BYTES : 0;
    return status;
}

static int take_input(struct run *run, const uint8_t *input, size_t len) {
    run->job.in = (cb_bytes){input, len};
    if (run->algorithm->id == CB_AES_GCM_DEC) {
        if (len < BLOCK_BYTES) {
            return complain("%s needs the 16-byte tag after the ciphertext, but got %zu bytes",
                            run->op_name, len);
        }
        run->job.in.len -= BLOCK_BYTES;
        run->job.tag.data = input + run->job.in.len;
    } else if (run->signed_hash) {
        const uint64_t digest_len = cb_op_output_length(CB_OP(run->signed_hash, 0), 0);
        if (len != digest_len) {
            return complain("--padding %s signs a digest of %" PRIu64 " bytes, not %zu",
                            run->given.padding, digest_len, len);
        }
        const uint64_t block_len = op_key_bytes(run->request.op);
        uint8_t *block = arena_alloc(&run->session.arena, block_len, 1);
        (void)cb_pkcs1_pad_signature(run->signed_hash, input, block, block_len); /* 62 bytes do */
        run->job.in = (cb_bytes){block, block_len};
    }
    return EXIT_ALL_WELL;
}

static int give_output(struct run *run, const struct job_result *outcome) {
    cb_bytes out = outcome->out;
    if (run->unpads) {
        uint8_t *message = arena_alloc(&run->session.arena, out.len, 1);
        if (cb_pkcs1_unpad(outcome->out.data, outcome->out.len, message, &out.len) != CB_OK) {
            complain("decryption failed: the PKCS#1 padding is wrong");
            return EXIT_BACKEND_FAILED;
        }
        out.data = message;
    }
    const void *zeros = arena_alloc(&run->session.arena, run->leading_zeros, 1);
    cb_error error;
    return file_write("-", zeros, run->leading_zeros, &error) &&
                   file_write("-", out.data, out.len, &error) &&
                   file_write("-", outcome->tag.data, outcome->tag.len, &error)
               ? EXIT_ALL_WELL
               : complain("%s", error.message);
}

static int transform(struct run *run) {
    int status = run->session.worker_count ? try_parameters(run) : EXIT_BACKEND_FAILED;
    if (status != EXIT_ALL_WELL) {
        return status;
    }
    size_t len;
    cb_error error;
    const size_t limit = works_on_numbers(run->algorithm)       ? MIB
                         : run->algorithm->id == CB_AES_GCM_DEC ? CB_MAX_MESSAGE_BYTES + BLOCK_BYTES
                                                                : CB_MAX_MESSAGE_BYTES;
    char *input = file_read("-", limit, &len, &error);
    if (!input) {
        return complain("%s", error.message);
    }
    const struct job_result *outcome = NULL;
    status = take_input(run, (const uint8_t *)input, len);
    if (status == EXIT_ALL_WELL) {
        status = submit(run, CB_OK, &outcome);
    }
    free(input);
    return status == EXIT_ALL_WELL && outcome ? give_output(run, outcome) : status;
}

int run_command(int argc, char **argv) {
    struct run run = {.session.never_times_out = true};
    struct run_options *given = &run.given;
    const struct command_option options[] = {
        {"backend", "B", "a name or path, with any :key=value", &run.session.given.backend, false},
        {"op", "OP", "the operation", &run.session.given.op, false},
        {"key", "HEX", "for AES, HMAC and GHASH; other users can see it in `ps`", &given->key,
         false},
        {"iv", "HEX", "for CBC, CTR and GCM; GHASH's starting value", &given->iv, false},
        {"aad", "HEX", "GCM's additional data", &given->aad, false},
        {"key-file", "FILE",
         "that key, raw or in hex; or an RSA key: PEM, DER, or lines of n = HEX", &given->key_file,
         false},
        {"key-format", "raw|hex", "for a key file that could be either", &given->key_format, false},
        {"modulus", "HEX", "for modexp, or an RSA public key", &given->modulus, false},
        {"exponent", "HEX", "likewise", &given->exponent, false},
        {"padding", "KIND",
         "RSA private: pkcs1 decrypts; pkcs1-sha1 and pkcs1-sha256 sign a digest", &given->padding,
         false},
        {"bare", NULL, "RSA private: no blinding and no fault check", &given->bare, false},
        JSON_OPTION(run.session),
        WORKER_OPTIONS(run.session)};
    const struct command_syntax syntax = {
        .usage = "run --backend B --op OP [OPTIONS] <INPUT >OUTPUT",
        .description =
            "Runs one operation on raw bytes. GCM's 16-byte tag follows the ciphertext; if it is\n"
            "wrong, nothing is written and the exit status is 1. Numbers are big-endian, and an\n"
            "RSA input is as long as the modulus.",
        .examples = "  printf abc | cipherbed run --backend aesni --op sha256 | od -An -tx1\n"
                    "  cipherbed run --backend ref --op rsa-2048-private --key-file key.pem \\\n"
                    "      --padding pkcs1 <ciphertext >message\n",
        .options = options,
        .option_count = COUNT_OF(options)};
    int status;
    if (parse_arguments(argc, argv, &syntax, &run.session.arena, NULL, &status)) {
        status = prepare(&run) && session_open(&run.session) ? transform(&run) : EXIT_BAD_INPUT;
    }
    return session_close(&run.session, status);
}
