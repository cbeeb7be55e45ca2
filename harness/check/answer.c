#include "harness/check/answer.h"

#include <cipherbed/backend.h>

#include "harness/check/execute.h"
#include "harness/check/pace.h"
#include "harness/core/ops.h"
#include "harness/formats/key_file.h"
#include "harness/util/terminal.h"
#include "harness/util/time.h"

#define BATCH_SECONDS 1.0

struct answering {
    struct worker *worker;
    struct arena *arena;
    struct tallies *tallies;
    struct tally *tally;
    struct answer *next;
    bool failed;
    cb_error *error;
};

static cb_bytes keep(struct arena *arena, const uint8_t *data, uint64_t len) {
    return (cb_bytes){arena_copy(arena, data, len), len};
}

static void fail(struct answering *a, const struct vector_case *c, const char *why) {
    if (!a->failed) {
        cb_fail(a->error, CB_FAULT, "line %u: %.600s", c->line, why);
    }
    a->failed = true;
}

static void take(void *context, const struct vector_case *c, const struct outcome *outcome,
                 size_t count) {
    (void)count;
    struct answering *a = context;
    struct answer *answer = a->next++;
    const cb_status status = outcome->status;
    const bool verifies = c->procedure == PROCEDURE_PKCS1_VERIFY;
    *answer = (struct answer){.is_given = status != CB_UNSUPPORTED,
                              .is_refusal = status != CB_OK || c->status == CB_OUT_OF_RANGE};
    if (*outcome->trespass) {
        fail(a, c, outcome->trespass);
    } else if (status == CB_UNSUPPORTED) {
        tally_skip(a->tallies, a->tally, outcome->message);
    } else if (status == CB_OK && verifies) {
        const cb_bytes block = signature_block(a->arena, c, c->out);
        answer->is_refusal =
            block.len != outcome->out.len || memcmp(block.data, outcome->out.data, block.len) != 0;
    } else if (status == CB_OK) {
        const uint64_t len = c->out.len < outcome->out.len ? c->out.len : outcome->out.len;
        answer->out = keep(a->arena, outcome->out.data, len);
        answer->tag = keep(a->arena, outcome->tag.data, outcome->tag.len);
    } else if (status != CB_AUTH_FAILED && status != CB_OUT_OF_RANGE &&
               !(status == CB_BAD_LENGTH && op_is_rsa(c->op))) {
        fail(a, c, outcome->message);
    }
}

static bool run(struct answering *a, const struct vector_case *const *cases, size_t count,
                struct answer *answers) {
    cb_error error;
    a->next = answers;
    if (execute_batch(a->worker, cases, count, take, a, &error) != WORKER_OK) {
        fail(a, cases[0], error.message);
    }
    return !a->failed;
}

/* AESAVS 6.4: the key takes in the last outputs, and CBC goes on as it would have. */
static void pass_checkpoint(struct arena *arena, struct vector_case *c, cb_key_material *key,
                            const struct answer *reached) {
    c->in = c->iv.len ? reached->tag : reached->out;
    if (op_is_sha(c->op)) {
        return;
    }
    c->iv = c->iv.len ? reached->out : c->iv;
    uint8_t outputs[2 * BLOCK_BYTES],
        *secret = arena_copy(arena, key->secret.data, key->secret.len);
    memcpy(mempcpy(outputs, reached->tag.data, BLOCK_BYTES), reached->out.data, BLOCK_BYTES);
    for (size_t i = 0; i < key->secret.len; i++) {
        secret[i] ^= outputs[sizeof outputs - key->secret.len + i];
    }
    key->secret.data = secret;
}

static void run_checkpoints(struct answering *a, struct vector_case c, struct answer *answer) {
    struct checkpoint *points = arena_alloc(a->arena, MONTE_CARLO_CHECKPOINTS, sizeof *points);
    cb_key_material key = c.key ? *c.key : (cb_key_material){0};
    c.key = c.key ? &key : NULL;
    for (size_t i = 0; i < MONTE_CARLO_CHECKPOINTS; i++) {
        if (!run(a, (const struct vector_case *[]){&c}, 1, answer) || !answer->is_given) {
            return;
        }
        if (answer->out.len != c.out.len || answer->tag.len != BLOCK_BYTES) {
            fail(a, &c, "the chain gave no output");
            return;
        }
        points[i] = (struct checkpoint){key.secret, c.iv, c.in, answer->out};
        pass_checkpoint(a->arena, &c, &key, answer);
    }
    answer->checkpoints = points;
}

/* A key serves every case of its size in a row. */
static void make_keys(struct worker *worker, struct vector_set *set) {
    const struct vector_case *last = NULL;
    for (struct vector_case *c = set->cases; c < set->cases + set->count; c++) {
        if (c->key_is_ours && cb_find_capability(worker_info(worker), c->op)) {
            c->key = last && last->op == c->op
                         ? last->key
                         : vector_set_key(set, key_generate(&set->arena, CB_OP_BITS(c->op)));
            last = c;
        }
    }
}

const struct answer *answer_request(struct worker *worker, struct vector_set *set,
                                    struct tallies *tallies, struct tally *tally, cb_error *error) {
    struct answering a = {worker, &set->arena, tallies, tally, .error = error};
    struct answer *answers = arena_alloc(a.arena, set->count, sizeof *answers);
    struct paces paces = {0};
    make_keys(worker, set);
    for (size_t at = 0, count; at < set->count && !a.failed; at += count) {
        const struct vector_case *first = &set->cases[at], *cases[MAX_BATCH_CASES];
        progress_show((double)at / (double)set->count, "answering");
        count = 1;
        if (first->skip || !cb_find_capability(worker_info(worker), first->op)) {
            tally_skip(tallies, tally, first->skip ? first->skip : "unsupported operation");
        } else if (first->procedure == PROCEDURE_MONTE_CARLO) {
            run_checkpoints(&a, *first, &answers[at]);
        } else {
            struct pace *pace = pace_of(&paces, first->op);
            double work = 0;
            for (count = 0;
                 at + count < set->count && count < MAX_BATCH_CASES && !first[count].skip &&
                 first[count].op == first->op && work <= pace_allowance(pace, BATCH_SECONDS);
                 count++) {
                set->cases[at + count].placement = PLACEMENT_APART;
                cases[count] = &first[count];
                work += case_work(cases[count]);
            }
            const size_t offered = count;
            const uint64_t start = now_ns();
            count = execute_batch_length(cases, offered);
            run(&a, cases, count, &answers[at]);
            pace_learn(pace, work * (double)count / (double)offered, seconds_since(start));
        }
    }
    progress_clear();
    tally->passed = set->count - tally->skipped;
    return a.failed ? NULL : answers;
}
