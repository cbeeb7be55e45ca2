#include "backends/aesni/kernels.h"

void aesni_add_x25519_rows(row_table *table, const struct x86_features *cpu) {
    (void)table, (void)cpu;
}
