/* A floor is the fewest cycles in which this CPU could issue a job's essential instructions. Each
 * family works its own out from the result file's `instructions`. */
#ifndef HARNESS_OPS_FLOORS_H
#define HARNESS_OPS_FLOORS_H

#include <cipherbed/cipherbed.h>
#include <jansson.h>
#include <math.h>
#include <stdint.h>

struct floor {
    double cycles;       /* infinite if the CPU lacks the instructions */
    const char *assumes; /* what a figure below it shows to be untrue */
};

/* For an operation whose methods differ too much for any instructions to be essential. */
struct floor no_floor(const json_t *instructions, cb_op op, uint64_t batch, double len);

/* An instruction that the CPU lacks costs infinity, which no minimum picks. */
double cycles_each(const json_t *instructions, const char *name);
double latency(const json_t *instructions, const char *name);

/* For 16 bytes, in the width of register that is cheapest for them. */
double cycles_per_16_bytes(const json_t *instructions, const char *mnemonic);

/* For a job that is one chain of instructions, whose gaps only the rest of its batch can fill. */
struct floor chained(struct floor unchained, double chain_cycles, uint64_t batch);

/* GCM and GHASH take three carry-less products for a block, by Karatsuba. */
static inline double ghash_block_cycles(const json_t *instructions) {
    return 3 * cycles_per_16_bytes(instructions, "pclmulqdq");
}

#endif
