/* A backend to start from: GHASH, a bit at a time. See docs/writing-a-backend.md. */
#include <cipherbed/backend.h>
#include <stdlib.h>

/* An element of GF(2^128). As in SP 800-38D, the top bit of `high` is the coefficient of x^0. */
struct element {
    uint64_t high, low;
};

/* A block shorter than 16 bytes is padded with zeros. */
static struct element load(const uint8_t *bytes, uint64_t len) {
    struct element e = {0, 0};
    for (uint64_t i = 0; i < 16 && i < len; i++) {
        *(i < 8 ? &e.high : &e.low) |= (uint64_t)bytes[i] << (56 - 8 * (i % 8));
    }
    return e;
}

static struct element multiply(struct element a, struct element b) {
    struct element product = {0, 0};
    for (int i = 0; i < 128; i++) {
        const uint64_t take = -((i < 64 ? a.high : a.low) >> (63 - i % 64) & 1);
        const uint64_t overflow = -(b.low & 1);
        product = (struct element){product.high ^ (b.high & take), product.low ^ (b.low & take)};
        b.low = b.low >> 1 | b.high << 63;
        b.high = b.high >> 1 ^ (UINT64_C(0xe1) << 56 & overflow);
    }
    return product;
}

/* Every task has been validated. `out` may equal `in`, so it is written last. */
static void run_ghash(cb_task *task) {
    struct element sum = load(task->iv, 16), *h = task->key;
    for (uint64_t at = 0; at < task->len; at += 16) {
        const struct element block = load(task->in + at, task->len - at);
        sum = multiply((struct element){sum.high ^ block.high, sum.low ^ block.low}, *h);
    }
    for (int i = 0; i < 16; i++) {
        task->out[i] = (uint8_t)((i < 8 ? sum.high : sum.low) >> (56 - 8 * (i % 8)));
    }
}

/* A row for each algorithm. One that has no row is neither declared nor run. */
static const struct row {
    cb_capability capability;
    void (*run)(cb_task *task);
} rows[] = {{CB_CAP_HASH(CB_GHASH, 0), run_ghash}};

static cb_status example_open(const cb_option *options, uint64_t option_count, cb_info *info,
                              void **instance, cb_error *error) {
    (void)options, (void)option_count;
    cb_capability *list = calloc(CB_COUNT(rows), sizeof *list);
    for (size_t i = 0; list && i < CB_COUNT(rows); i++) {
        list[info->capability_count++] = rows[i].capability;
    }
    info->capabilities = *instance = list;
    return list ? CB_OK : cb_fail(error, CB_NO_MEMORY, "out of memory");
}

/* Not timed, so tables belong here. The material is gone after the call. */
static cb_status example_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                     void **key, cb_error *error) {
    (void)instance, (void)op;
    struct element *h = *key = malloc(sizeof *h);
    if (!h) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    *h = load(material->secret.data, 16);
    return CB_OK;
}

static void example_free_key(void *instance, cb_op op, void *key) {
    (void)instance, (void)op;
    cb_wipe(key, sizeof(struct element));
    free(key);
}

static cb_status example_run(void *instance, cb_work *work, cb_error *error) {
    (void)instance;
    const struct row *row = NULL;
    for (size_t i = 0; i < CB_COUNT(rows); i++) {
        row = rows[i].capability.algorithm == CB_OP_ALGORITHM(work->op) ? &rows[i] : row;
    }
    for (uint64_t i = 0; row && i < work->count; i++) {
        row->run(&work->tasks[i]);
    }
    return row ? CB_OK : cb_fail(error, CB_UNSUPPORTED, "no row for this algorithm");
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "example",
    .summary = "GHASH, a bit at a time",
    .open = example_open,
    .close = free,
    .run = example_run,
    .prepare_key = example_prepare_key,
    .free_key = example_free_key,
};
