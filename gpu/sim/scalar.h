/* What each register instruction means, one lane at a time and for every type. */
#ifndef GPU_SIM_SCALAR_H
#define GPU_SIM_SCALAR_H

#include "gpu/sim/program.h"

#define FOR_LANES_IN(lane, lanes)                                                                  \
    for (uint32_t rest_ = (lanes), lane; rest_ && ((lane) = first_lane(rest_), 1);                 \
         rest_ &= rest_ - 1)

static inline uint32_t first_lane(uint32_t lanes) {
    return (uint32_t)__builtin_ctz(lanes);
}

/* The value's low bits, extended as the type says. */
static inline uint64_t extend(uint64_t value, struct type type) {
    unsigned spare = 64 - type.bits;
    return type.is_signed ? (uint64_t)((int64_t)(value << spare) >> spare)
                          : value << spare >> spare;
}

static inline uint64_t read_input(const struct instruction *instruction, row *rows, unsigned which,
                                  uint32_t lane) {
    row *source = rows + instruction->in[which];
    return source[0][lane] |
           (instruction->wide_in >> which & 1 ? (uint64_t)source[1][lane] << 32 : 0);
}

static inline void write_output(const struct instruction *instruction, row *rows, unsigned which,
                                uint32_t lane, uint64_t value) {
    if (instruction->out[which]) {
        row *destination = rows + instruction->out[which];
        destination[0][lane] = (uint32_t)value;
        if (instruction->wide_out >> which & 1) {
            destination[1][lane] = (uint32_t)(value >> 32);
        }
    }
}

void scalar_execute(const struct instruction *instruction, row *rows, uint32_t lanes);

/* The operations of atom, red and redux. Only cas has a use for `c`. */
uint64_t scalar_combine(enum mode mode, struct type type, uint64_t a, uint64_t b, uint64_t c);

#endif
