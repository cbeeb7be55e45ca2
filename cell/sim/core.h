/* What computing instructions act on, and the form in which they are run. */
#ifndef CELL_SIM_CORE_H
#define CELL_SIM_CORE_H

#include "cell/sim/decode.h"

#define VECTOR_OF(type) type __attribute__((vector_size(16), may_alias))
typedef VECTOR_OF(uint8_t) u8x16;
typedef VECTOR_OF(int8_t) s8x16;
typedef VECTOR_OF(uint16_t) u16x8;
typedef VECTOR_OF(int16_t) s16x8;
typedef VECTOR_OF(uint32_t) u32x4;
typedef VECTOR_OF(int32_t) s32x4;
typedef VECTOR_OF(uint64_t) u64x2;

/* A register is held as a 128-bit number in the host's byte order, so that lanes of every width are
 * native. LANE finds the SPU's lane `index` of `count`, which it numbers from the high end. */
#define HOST_IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
#define LANE(index, count) (HOST_IS_LITTLE_ENDIAN ? (count) - 1 - (index) : (index))

enum { NO_ADDRESS = 1, QUADWORDS = SPUSIM_STORE_BYTES / 16 };

struct core {
    u32x4 registers[SPUSIM_REGISTERS];
    uint32_t hinted_branch; /* or NO_ADDRESS */
    uint32_t hinted_target;
    uint32_t halted_at; /* or NO_ADDRESS */
    bool code_changed;
    bool holds_code[QUADWORDS]; /* that has been translated */
    _Alignas(16) uint8_t store[SPUSIM_STORE_BYTES];
};

/* A predecoded instruction. Each handler runs its own and then calls the next one's. */
struct op;
typedef void handler(struct core *core, const struct op *op);
struct op {
    handler *run;
    uint16_t rt, ra, rb, rc; /* byte offsets into the registers */
    uint32_t immediate;
    uint32_t address; /* of a halt itself, or of the branch that a hint names */
};

/* Gives handlers to `count` computing instructions, and to one more op that ends the chain. */
typedef void linker(struct op *ops, const uint8_t *mnemonics, size_t count);
linker spusim_link_portable, spusim_link_avx2;

static inline bool spusim_has_avx2(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

static inline uint32_t preferred_slot(u32x4 value) {
    return value[LANE(0, 4)];
}

static inline u32x4 in_preferred_slot(uint32_t word) {
    return HOST_IS_LITTLE_ENDIAN ? (u32x4){0, 0, 0, word} : (u32x4){word, 0, 0, 0};
}

#endif
