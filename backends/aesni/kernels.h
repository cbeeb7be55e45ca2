/* Each adds the rows that a CPU with these features can run, on the fastest kernels that it can. */
#ifndef BACKENDS_AESNI_KERNELS_H
#define BACKENDS_AESNI_KERNELS_H

#include "aesni/cpu.h"
#include "backends/rows.h"

void aesni_add_chacha_rows(row_table *table, const struct x86_features *cpu);
void aesni_add_sha512_rows(row_table *table, const struct x86_features *cpu);
void aesni_add_x25519_rows(row_table *table, const struct x86_features *cpu);
void aesni_add_p256_rows(row_table *table, const struct x86_features *cpu);
void aesni_add_ml_kem_rows(row_table *table, const struct x86_features *cpu);

#endif
