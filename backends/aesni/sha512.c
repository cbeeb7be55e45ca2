#include "aesni/sha512/sha512.h"

#include "backends/aesni/kernels.h"

static cb_status prepare_hmac(const row_call *call, const cb_key_material *material, void *key) {
    sha512_hmac_prepare(call->detail, key, material->secret.data, material->secret.len);
    return CB_OK;
}

static cb_status run_hash(const row_call *call, cb_work *work) {
    sha512_run(call->detail, (const struct aesni_job *)work->tasks, work->count);
    return CB_OK;
}

void aesni_add_sha512_rows(row_table *table, const struct x86_features *cpu) {
    static const key_type hmac = {sizeof(struct sha512_hmac_key), .prepare = prepare_hmac};
    const struct sha512_algorithm *sha384 = sha384_choose(cpu), *sha512 = sha512_choose(cpu);
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_HASH(CB_SHA384, flags), NULL, run_hash, .detail = sha384},
        {CB_CAP_HASH(CB_SHA512, flags), NULL, run_hash, .detail = sha512},
        {CB_CAP_HASH(CB_HMAC_SHA384, flags), &hmac, run_hash, .detail = sha384},
        {CB_CAP_HASH(CB_HMAC_SHA512, flags), &hmac, run_hash, .detail = sha512},
    };
    rows_add(table, NULL, rows, CB_COUNT(rows));
}
