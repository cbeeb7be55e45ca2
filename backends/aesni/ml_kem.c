/* Maps the ABI's ML-KEM onto the kernels in aesni/ml_kem/. */
#include "aesni/ml_kem/ml_kem.h"

#include "backends/aesni/kernels.h"

static cb_status run_groups(const row_call *call, cb_work *work) {
    ml_kem_kernel *const *kernel = call->detail;
    for (size_t first = 0; first < work->count; first += ML_KEM_MAX_JOBS) {
        cb_task *tasks = work->tasks + first;
        const size_t left = work->count - first;
        const size_t count = left < ML_KEM_MAX_JOBS ? left : ML_KEM_MAX_JOBS;
        const uint32_t rejected = (*kernel)((const struct aesni_job *)tasks, count);
        for (size_t i = 0; i < count; i++) {
            if (rejected >> i & 1) {
                tasks[i].status = CB_REJECTED;
            }
        }
    }
    return CB_OK;
}

void aesni_add_ml_kem_rows(row_table *table, const struct x86_features *cpu) {
    const struct ml_kem_kernels *kem = cpu->avx512 ? &ml_kem_avx512
                                       : cpu->avx2 ? &ml_kem_avx2
                                                   : &ml_kem_sse;
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_UNSIZED(CB_ML_KEM_768_KEYGEN, flags), NULL, run_groups, .detail = &kem->keygen},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_ENCAPS, flags), NULL, run_groups, .detail = &kem->encaps},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_DECAPS, flags), NULL, run_groups, .detail = &kem->decaps},
    };
    rows_add(table, NULL, rows, CB_COUNT(rows));
}
