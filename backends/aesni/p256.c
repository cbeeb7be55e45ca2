#include "aesni/p256/p256.h"

#include "backends/aesni/kernels.h"

struct operation {
    p256_operation *run;
    cb_status failure;
};

static cb_status prepare_signing(const row_call *call, const cb_key_material *material, void *key) {
    p256_prepare_key(call->context, key, material->secret.data);
    return CB_OK;
}

static cb_status run_operation(const row_call *call, cb_work *work) {
    const struct operation *operation = call->detail;
    for (size_t done = 0; done < work->count; done += P256_BATCH) {
        const size_t count = work->count - done < P256_BATCH ? work->count - done : P256_BATCH;
        cb_task *tasks = work->tasks + done;
        bool valid[P256_BATCH];
        operation->run(call->context, (const struct aesni_job *)tasks, count, valid);
        for (size_t i = 0; i < count; i++) {
            tasks[i].status = valid[i] ? CB_OK : operation->failure;
        }
    }
    return CB_OK;
}

void aesni_add_p256_rows(row_table *table, const struct x86_features *cpu) {
    static const key_type signing = {sizeof(p256_number), .prepare = prepare_signing};
    static const struct operation base = {p256_base, CB_REJECTED}, ecdh = {p256_ecdh, CB_REJECTED};
    static const struct operation sign = {p256_sign, CB_REJECTED};
    static const struct operation verify = {p256_verify, CB_AUTH_FAILED};
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_UNSIZED(CB_P256_BASE, flags), NULL, run_operation, .detail = &base},
        {CB_CAP_UNSIZED(CB_P256_ECDH, flags), NULL, run_operation, .detail = &ecdh},
        {CB_CAP_UNSIZED(CB_ECDSA_P256_SIGN, flags), &signing, run_operation, .detail = &sign},
        {CB_CAP_UNSIZED(CB_ECDSA_P256_VERIFY, 0), NULL, run_operation, .detail = &verify},
    };
    rows_add(table, (void *)p256_choose(cpu), rows, CB_COUNT(rows));
}
