/* RSA and modexp for the aesni backend: the ABI's options, keys and tasks on aesni/bignum and
 * aesni/lanes. */
#ifndef BACKENDS_AESNI_RSA_H
#define BACKENDS_AESNI_RSA_H

#include "aesni/cpu.h"
#include "backends/options.h"
#include "backends/rows.h"

/* Each option's values are in the order of the enumeration that they stand for. */
#define AESNI_RSA_OPTIONS                                                                          \
    {"rsa", "auto|lanes|limbs|single",                                                             \
     "a number in each lane, a limb in each lane, or scalar (default auto: the fastest)"},         \
        {"mul", "rows|schoolbook|karatsuba",                                                       \
         "multiplication; naming one implies rsa=single (default rows)"},                          \
        {"reduce", "words|one-step",                                                               \
         "Montgomery reduction; naming one implies rsa=single (default words)"}

enum { AESNI_RSA_FACTS = 3 };

struct aesni_rsa;

/* Reads AESNI_RSA_OPTIONS, and says in `facts` which kernels they and the CPU chose. */
cb_status aesni_rsa_open(const struct x86_features *allowed, option_reader *reader,
                         struct aesni_rsa **rsa, cb_fact facts[AESNI_RSA_FACTS]);
void aesni_rsa_close(struct aesni_rsa *rsa);

void aesni_add_rsa_rows(row_table *table, struct aesni_rsa *rsa);

#endif
