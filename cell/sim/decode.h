/* From instruction words to their meaning and their text. */
#ifndef CELL_SIM_DECODE_H
#define CELL_SIM_DECODE_H

#include "cell/sim/instructions.h"
#include "cell/sim/spusim.h"

enum { ADDRESS_MASK = SPUSIM_STORE_BYTES - 1, INSTRUCTION_TEXT_BYTES = 40 };

enum mnemonic {
    IS_ILLEGAL,
    IS_hbrp, /* hbr with its prefetch bit set */
#define ENUMERATE(name, ...) IS_##name,
    ALL_INSTRUCTIONS(ENUMERATE)
#undef ENUMERATE
        MNEMONICS
};

/* The even pipe's come first, and those from UNIT_BRANCH on end a block. */
enum unit {
    UNIT_NOP,
    UNIT_SIMPLE,
    UNIT_SHIFT,
    UNIT_MULTIPLY,
    UNIT_LNOP,
    UNIT_SHUFFLE,
    UNIT_MEMORY,
    UNIT_HINT,
    UNIT_SPECIAL,
    UNIT_BRANCH,
    UNIT_SYNC,
    UNIT_CHANNEL,
    UNIT_STOP,
    UNIT_INTERRUPT,
    UNIT_FLOAT,
    UNIT_ILLEGAL,
    UNITS
};

struct definition {
    const char *name;
    uint16_t opcode;
    uint8_t opcode_bits;
    enum unit unit;
    const char *operands;
};
extern const struct definition spusim_definitions[MNEMONICS];

struct instruction {
    uint32_t address;
    uint32_t word;
    enum mnemonic mnemonic;
    enum unit unit;
    uint8_t rt, ra, rb, rc;
    bool writes_rt;
    bool reads_ra;
    uint8_t source_count;
    uint8_t sources[3];
    uint32_t immediate; /* extended, repeated to fill a word, or made into an address */
    uint32_t hinted_branch;
};

struct instruction spusim_decode(uint32_t word, uint32_t address);

/* In GNU syntax. */
void spusim_disassemble(const struct instruction *instruction, char text[INSTRUCTION_TEXT_BYTES]);

static inline bool is_even(enum unit unit) {
    return unit < UNIT_LNOP;
}

static inline bool ends_block(enum unit unit) {
    return unit >= UNIT_BRANCH;
}

static inline uint32_t load_be32(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

#endif
