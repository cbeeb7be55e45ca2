/* SHA-1, SHA-256 and HMAC. The PPU appends the padding as it copies a message. */
#include "backends/cell/adapter.h"

enum { BLOCK = 64, MAX_STATE = 32 };

struct hmac_key {
    uint8_t inner[MAX_STATE], outer[MAX_STATE]; /* the states after the two pads */
};

/* The SPU program tells the hashes apart by the words in their state. */
static size_t state_words(const row_call *call) {
    return *(const size_t *)call->detail;
}

static size_t padded(size_t len) {
    return cell_round_up(len + 1 + 8, BLOCK);
}

static void put_state(struct cell_command *command, unsigned field, unsigned lane,
                      const uint8_t state[MAX_STATE]) {
    for (unsigned word = 0; word < MAX_STATE / 4; word++) {
        memcpy(cell_field(command, field + word) + 4 * lane, state + 4 * word, 4);
    }
}

static bool build_with(const struct cell_groups *groups, size_t index, bool padding,
                       struct cell_command *command) {
    cb_task **tasks = NULL;
    const unsigned count = cell_group(groups, index, &tasks);
    size_t payload = 0;
    for (unsigned lane = 0; lane < count; lane++) {
        payload += padded(tasks[lane]->len);
    }
    if (!cell_command_new(command, payload)) {
        return false;
    }
    cell_set(command, CELL_SHA_STATE_WORDS, state_words(groups->call));
    for (unsigned lane = 0; lane < count; lane++) {
        const cb_task *task = tasks[lane];
        const struct hmac_key *key = task->key;
        const size_t len = padding ? padded(task->len) : task->len;
        uint8_t *text = cell_add_part(command, CELL_SHA_TEXT, lane, len);
        cell_set_lane(command, CELL_SHA_TEXT_BYTES, lane, len);
        memcpy(text, task->in, task->len);
        if (padding) {
            text[task->len] = 0x80;
            cell_put_big_endian(text + len - 8, 8, 8 * (task->len + (key ? BLOCK : 0)));
        }
        if (key) {
            cell_set(command, CELL_SHA_KEYED, 1);
            put_state(command, CELL_SHA_INNER, lane, key->inner);
            put_state(command, CELL_SHA_OUTER, lane, key->outer);
        }
    }
    return true;
}

static bool build_padded(void *context, size_t index, struct cell_command *command) {
    return build_with(context, index, true, command);
}

static bool build_unpadded(void *context, size_t index, struct cell_command *command) {
    return build_with(context, index, false, command);
}

static void finish(void *context, size_t index, const struct cell_command *command) {
    const struct cell_groups *groups = context;
    cb_task **tasks = NULL;
    const unsigned count = cell_group(groups, index, &tasks);
    for (unsigned lane = 0; lane < count; lane++) {
        for (unsigned word = 0; word < state_words(groups->call); word++) {
            const uint8_t *field = cell_field(command, CELL_SHA_INNER + word);
            memcpy(tasks[lane]->out + 4 * word, field + 4 * lane, 4);
        }
    }
}

static cb_status hash(const row_call *call, const cb_work *work, bool padding) {
    const struct cell_queue queue = {.program = &cell_sha_program,
                                     .build = padding ? build_padded : build_unpadded,
                                     .finish = finish};
    return cell_run_groups(call, work, CELL_LANES, queue);
}

static cb_status run(const row_call *call, cb_work *work) {
    return hash(call, work, true);
}

/* An SPU hashes a long secret, and then the two pads. */
static cb_status prepare(const row_call *call, const cb_key_material *material, void *prepared) {
    const cb_bytes secret = material->secret;
    struct hmac_key *key = prepared;
    uint8_t pads[2][BLOCK] = {{0}};
    cb_status status = CB_OK;
    if (secret.len > BLOCK) {
        cb_task task = {.in = secret.data, .len = secret.len, .out = pads[0]};
        status = hash(call, &(cb_work){.tasks = &task, .count = 1}, true);
    } else if (secret.len > 0) {
        memcpy(pads[0], secret.data, secret.len);
    }
    for (size_t i = 0; i < BLOCK; i++) {
        pads[1][i] = pads[0][i] ^ 0x5c;
        pads[0][i] ^= 0x36;
    }
    cb_task tasks[] = {{.in = pads[0], .len = BLOCK, .out = key->inner},
                       {.in = pads[1], .len = BLOCK, .out = key->outer}};
    if (status == CB_OK) {
        status = hash(call, &(cb_work){.tasks = tasks, .count = 2}, false);
    }
    cb_wipe(pads, sizeof pads);
    return status;
}

void cell_add_sha_rows(row_table *table, struct cell_device *device) {
    static const key_type hmac = {sizeof(struct hmac_key), .prepare = prepare};
    static const size_t sha1_words = 5, sha256_words = 8;
    static const row rows[] = {
        {CELL_CAP_HASH(CB_SHA1), NULL, run, .detail = &sha1_words},
        {CELL_CAP_HASH(CB_SHA256), NULL, run, .detail = &sha256_words},
        {CELL_CAP_HASH(CB_HMAC_SHA1), &hmac, run, .detail = &sha1_words},
        {CELL_CAP_HASH(CB_HMAC_SHA256), &hmac, run, .detail = &sha256_words},
    };
    rows_add(table, device, rows, CB_COUNT(rows));
}
