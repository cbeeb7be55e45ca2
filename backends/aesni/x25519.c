#include "aesni/x25519/x25519.h"

#include "backends/aesni/kernels.h"

static cb_status run(const row_call *call, cb_work *work) {
    const bool base = CB_OP_ALGORITHM(work->op) == CB_X25519_BASE;
    x25519_run(call->detail, base ? X25519_BASE_POINT : X25519_ANY_POINT,
               (const struct aesni_job *)work->tasks, work->count);
    return CB_OK;
}

void aesni_add_x25519_rows(row_table *table, const struct x86_features *cpu) {
    const struct x25519_tier *tier = x25519_choose(cpu);
    const row rows[] = {
        {CB_CAP_UNSIZED(CB_X25519_BASE, CB_CAP_CONSTANT_TIME), NULL, run, .detail = tier},
        {CB_CAP_UNSIZED(CB_X25519, CB_CAP_CONSTANT_TIME), NULL, run, .detail = tier},
    };
    rows_add(table, NULL, rows, CB_COUNT(rows));
}
