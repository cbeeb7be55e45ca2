/* Maps ChaCha20-Poly1305 onto the kernels in aesni/chacha/. */
#include "aesni/chacha/chacha.h"

#include "backends/aesni/kernels.h"

static cb_status prepare(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    memcpy(key, material->secret.data, CHACHA_KEY_BYTES);
    return CB_OK;
}

static cb_status run(const row_call *call, cb_work *work) {
    aesni_kernel *const *kernel = call->detail;
    (*kernel)((struct aesni_job *)work->tasks, work->count);
    return CB_OK;
}

void aesni_add_chacha_rows(row_table *table, const struct x86_features *cpu) {
    static const key_type key = {CHACHA_KEY_BYTES, .prepare = prepare};
    const struct chacha_kernels *kernels = cpu->ifma                ? &chacha_kernels_avx512
                                           : cpu->avx2 && cpu->bmi2 ? &chacha_kernels_avx2
                                                                    : &chacha_kernels_sse;
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_ENC, flags), &key, run, .detail = &kernels->encrypt},
        {CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_DEC, flags), &key, run, .detail = &kernels->decrypt},
    };
    rows_add(table, NULL, rows, CB_COUNT(rows));
}
