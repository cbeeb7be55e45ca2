/* Dispatch for our own backends. A backend lists a row for each algorithm: its capability, its type
 * of key and its code. The capabilities that it declares are those of its rows, and an algorithm
 * without a row is CB_UNSUPPORTED, so it never reaches another algorithm's code.
 *
 *     static const row rows[] = {
 *         {CB_CAP_AES(CB_AES_CTR, 0), &aes_key_type, .run_task = run_ctr},
 *         {CB_CAP_HASH(CB_SHA256, 0), NULL, .run = run_hashes, .detail = &sha256},
 *     };
 *
 * The backend's instance starts with a zeroed row_table. `open` calls rows_add and rows_declare,
 * and ROW_CALLS fills in the rest of the cb_backend_table. */
#ifndef BACKENDS_ROWS_H
#define BACKENDS_ROWS_H

#include <assert.h>
#include <cipherbed/backend.h>
#include <stdbool.h>
#include <stdlib.h>

enum { MAX_ROWS = 64, ALGORITHM_LIMIT = 0x1000, KEY_ALIGNMENT = 64 };

/* What a row's functions are told. */
typedef struct row_call {
    void *context;      /* as given to rows_add */
    const void *detail; /* the row's */
    cb_op op;
    cb_error *error; /* NULL in `release` */
} row_call;

/* The table allocates a key zeroed and aligned to a cache line. It also wipes and frees it. */
typedef struct key_type {
    size_t size;
    cb_status (*prepare)(const row_call *call, const cb_key_material *material, void *key);
    /* Optional: frees what the key points to. It is also called after `prepare` fails. */
    void (*release)(const row_call *call, void *key);
} key_type;

typedef struct row {
    cb_capability capability;
    const key_type *key; /* NULL if the algorithm has no prepared key */

    /* rows_run calls whichever of these three the row sets. */
    cb_status (*run)(const row_call *call, cb_work *work);      /* the whole batch */
    cb_status (*try_task)(const row_call *call, cb_task *task); /* an error fails the batch */
    void (*run_task)(cb_task *task);                            /* cannot fail */

    const void *detail; /* tells apart the rows that share a function */
    void *context;      /* set by rows_add */
} row;

typedef struct row_table {
    row_call call; /* the latest; not on the stack, so that rows_run can end in a jump */
    size_t count;
    row rows[MAX_ROWS];
    cb_capability capabilities[MAX_ROWS];
    uint8_t row_number[ALGORITHM_LIMIT]; /* by algorithm, counting from 1; 0 if it has no row */
} row_table;

/* Copies the rows, so they may be a local array that depends on options or on the CPU. */
static inline void rows_add(row_table *table, void *context, const row *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t algorithm = rows[i].capability.algorithm;
        assert(table->count < MAX_ROWS && algorithm < ALGORITHM_LIMIT);
        assert(table->row_number[algorithm] == 0);
        table->capabilities[table->count] = rows[i].capability;
        table->rows[table->count] = rows[i];
        table->rows[table->count].context = context;
        table->row_number[algorithm] = (uint8_t)++table->count;
    }
}

static inline void rows_declare(const row_table *table, cb_info *info) {
    info->capabilities = table->capabilities;
    info->capability_count = table->count;
}

/* NULL if the operation's algorithm has no row. */
static inline const row *rows_find(const row_table *table, cb_op op) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    const size_t number = algorithm < ALGORITHM_LIMIT ? table->row_number[algorithm] : 0;
    return number ? &table->rows[number - 1] : NULL;
}

static inline const row_call *rows_call(row_table *table, const row *found, cb_op op,
                                        cb_error *error) {
    table->call = (row_call){found->context, found->detail, op, error};
    return &table->call;
}

__attribute__((noinline, unused)) static cb_status rows_refuse(cb_op op, cb_error *error) {
    cb_fail(error, CB_UNSUPPORTED, "the backend has no code for operation 0x%08x", (unsigned)op);
    return CB_UNSUPPORTED;
}

/* ---- The functions of a cb_backend_table. `table` is the instance, which starts with one. ---- */

static inline void rows_free_key(void *table, cb_op op, void *key) {
    const row *found = rows_find(table, op);
    if (found->key->release) {
        found->key->release(rows_call(table, found, op, NULL), key);
    }
    cb_wipe(key, found->key->size);
    free(key);
}

static inline cb_status rows_prepare_key(void *table, cb_op op, const cb_key_material *material,
                                         void **prepared, cb_error *error) {
    const row *found = rows_find(table, op);
    if (!found || !found->key) {
        return rows_refuse(op, error);
    }
    void *key = NULL;
    if (posix_memalign(&key, KEY_ALIGNMENT, found->key->size) != 0) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a key");
    }
    memset(key, 0, found->key->size);
    const cb_status status = found->key->prepare(rows_call(table, found, op, error), material, key);
    if (status == CB_OK) {
        *prepared = key;
    } else {
        rows_free_key(table, op, key);
    }
    return status;
}

static inline cb_status rows_run(void *table, cb_work *work, cb_error *error) {
    const row *found = rows_find(table, work->op);
    if (!found) {
        return rows_refuse(work->op, error);
    }
    const row_call *call = rows_call(table, found, work->op, error);
    if (found->run) {
        return found->run(call, work);
    }
    cb_task *task = work->tasks, *const last = task + work->count - 1;
    if (!found->try_task) {
        while (task <= last) {
            found->run_task(task++);
        }
        return CB_OK;
    }
    while (task < last) {
        const cb_status status = found->try_task(call, task++);
        if (status != CB_OK) {
            return status;
        }
    }
    return found->try_task(call, task); /* a jump, which saves a lone task a few cycles */
}

#define ROW_CALLS .prepare_key = rows_prepare_key, .free_key = rows_free_key, .run = rows_run

#endif
