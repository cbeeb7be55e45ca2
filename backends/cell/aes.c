/* AES in every mode, and GHASH. */
#include "backends/cell/adapter.h"
#include "cell/host/aes_key.h"

#include <stdlib.h>

enum { BLOCK = 16, PLAIN_GCM_IV = 12 };

static unsigned mode_of(cb_op op) {
    switch (CB_OP_ALGORITHM(op)) {
    case CB_AES_ECB_ENC:
        return CELL_MODE_ECB_ENCRYPT;
    case CB_AES_ECB_DEC:
        return CELL_MODE_ECB_DECRYPT;
    case CB_AES_CBC_ENC:
        return CELL_MODE_CBC_ENCRYPT;
    case CB_AES_CBC_DEC:
        return CELL_MODE_CBC_DECRYPT;
    case CB_AES_CTR:
        return CELL_MODE_CTR;
    case CB_AES_GCM_ENC:
        return CELL_MODE_GCM_ENCRYPT;
    case CB_AES_GCM_DEC:
        return CELL_MODE_GCM_DECRYPT;
    default:
        return CELL_MODE_GHASH;
    }
}

static bool is_gcm(unsigned mode) {
    return mode == CELL_MODE_GCM_ENCRYPT || mode == CELL_MODE_GCM_DECRYPT;
}

static size_t padded(size_t len) {
    return cell_round_up(len, BLOCK);
}

static void add_aad(struct cell_command *command, const uint8_t *data, size_t len) {
    memcpy(cell_add_part(command, CELL_AES_AAD, 0, padded(len)), data, len);
    cell_set(command, CELL_AES_AAD_BYTES, padded(len));
}

static void add_gcm(struct cell_command *command, const cb_task *task) {
    if (task->iv_len == PLAIN_GCM_IV) {
        memcpy(cell_field(command, CELL_AES_IV), task->iv, PLAIN_GCM_IV);
        cell_set_lane(command, CELL_AES_IV, 3, 1);
    } else {
        const size_t len = padded(task->iv_len) + BLOCK;
        uint8_t *iv = cell_add_part(command, CELL_AES_LONG_IV, 0, len);
        memcpy(iv, task->iv, task->iv_len);
        cell_put_big_endian(iv + len - 8, 8, 8 * task->iv_len);
        cell_set(command, CELL_AES_LONG_IV_BYTES, len);
    }
    add_aad(command, task->aad, task->aad_len);
    cell_set(command, CELL_AES_LAST_BYTES, task->len + BLOCK - padded(task->len));
    cell_put_big_endian(cell_field(command, CELL_AES_LENGTHS), 8, 8 * task->aad_len);
    cell_put_big_endian(cell_field(command, CELL_AES_LENGTHS) + 8, 8, 8 * task->len);
}

static void add_task(struct cell_command *command, unsigned mode, unsigned lane,
                     const cb_task *task) {
    const size_t key_len = sizeof(struct cell_aes_key);
    memcpy(cell_add_part(command, CELL_AES_KEY, lane, key_len), task->key, key_len);
    if (mode == CELL_MODE_GHASH) {
        memcpy(cell_field(command, CELL_AES_TAG), task->iv, BLOCK);
        add_aad(command, task->in, task->len);
        return;
    }
    memcpy(cell_add_part(command, CELL_AES_TEXT, lane, padded(task->len)), task->in, task->len);
    if (mode == CELL_MODE_CBC_ENCRYPT) {
        cell_set_lane(command, CELL_AES_TEXT_BYTES, lane, task->len);
    } else {
        cell_set(command, CELL_AES_TEXT_BYTES, padded(task->len));
    }
    if (is_gcm(mode)) {
        add_gcm(command, task);
    } else {
        memcpy(cell_field(command, CELL_AES_IV + lane), task->iv, task->iv_len);
    }
}

static bool build(void *context, size_t index, struct cell_command *command) {
    const struct cell_groups *groups = context;
    cb_task **tasks = NULL;
    const unsigned count = cell_group(groups, index, &tasks);
    size_t payload = 0;
    for (unsigned lane = 0; lane < count; lane++) {
        const cb_task *task = tasks[lane];
        payload += sizeof(struct cell_aes_key) + padded(task->len) + padded(task->aad_len) +
                   padded(task->iv_len) + BLOCK;
    }
    if (!cell_command_new(command, payload)) {
        return false;
    }
    cell_set(command, CELL_AES_MODE, mode_of(groups->op));
    cell_set(command, CELL_AES_ROUNDS, cell_aes_rounds(CB_OP_BITS(groups->op) / 8));
    for (unsigned lane = 0; lane < count; lane++) {
        add_task(command, mode_of(groups->op), lane, tasks[lane]);
    }
    return true;
}

static void finish(void *context, size_t index, const struct cell_command *command) {
    const struct cell_groups *groups = context;
    const unsigned mode = mode_of(groups->op);
    cb_task **tasks = NULL;
    const unsigned count = cell_group(groups, index, &tasks);
    if (mode == CELL_MODE_GHASH) {
        memcpy(tasks[0]->out, cell_field(command, CELL_AES_TAG), BLOCK);
        return;
    }
    for (unsigned lane = 0; lane < count; lane++) {
        memcpy(tasks[lane]->out, cell_part(command, CELL_AES_TEXT, lane), tasks[lane]->len);
    }
    if (is_gcm(mode)) {
        memcpy(tasks[0]->tag, cell_field(command, CELL_AES_TAG), BLOCK);
    }
}

static cb_status run(struct cell_device *device, cb_work *work, cb_error *error) {
    const struct cell_queue queue = {
        .program = &cell_aes_program, .build = build, .finish = finish};
    const size_t lanes = mode_of(work->op) == CELL_MODE_CBC_ENCRYPT ? CELL_LANES : 1;
    return cell_run_groups(device, work, lanes, queue, error);
}

static void free_key(void *key) {
    cb_wipe(key, sizeof(struct cell_aes_key));
    free(key);
}

/* An SPU finds H, by encrypting zeros. */
static cb_status add_gcm_tables(struct cell_device *device, cb_op op, struct cell_aes_key *key,
                                cb_error *error) {
    uint8_t h[BLOCK] = {0};
    cb_task task = {.key = key, .in = h, .out = h, .len = BLOCK, .iv = h};
    cb_work work = {.op = CB_OP(CB_AES_ECB_ENC, CB_OP_BITS(op)), .tasks = &task, .count = 1};
    const cb_status status = run(device, &work, error);
    cell_make_ghash_tables(key, h);
    cb_wipe(h, sizeof h);
    return status;
}

static cb_status prepare(struct cell_device *device, cb_op op, const cb_key_material *material,
                         void **prepared, cb_error *error) {
    struct cell_aes_key *key = calloc(1, sizeof *key);
    if (!key) {
        return cell_no_memory(error);
    }
    const unsigned mode = mode_of(op);
    if (mode == CELL_MODE_GHASH) {
        cell_make_ghash_tables(key, material->secret.data);
    } else {
        const bool inverse = mode == CELL_MODE_ECB_DECRYPT || mode == CELL_MODE_CBC_DECRYPT;
        cell_expand_aes_key(key, material->secret.data, material->secret.len, inverse);
    }
    const cb_status status = is_gcm(mode) ? add_gcm_tables(device, op, key, error) : CB_OK;
    if (status == CB_OK) {
        *prepared = key;
    } else {
        free_key(key);
    }
    return status;
}

const struct cell_family cell_aes_family = {prepare, free_key, run};
