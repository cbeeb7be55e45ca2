#include "backends/aesni/kernels.h"

void aesni_add_ml_kem_rows(row_table *table, const struct x86_features *cpu) {
    (void)table, (void)cpu;
}
