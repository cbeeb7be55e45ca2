#include "cell/sim/decode.h"

#include <string.h>

enum { PREFETCH_BIT = 1 << 20 };

#define DEFINE(name, opcode, bits, unit, operands)                                                 \
    [IS_##name] = {#name, opcode, bits, UNIT_##unit, operands},
const struct definition spusim_definitions[MNEMONICS] = {
    [IS_ILLEGAL] = {"(illegal)", 0, 0, UNIT_ILLEGAL, ""},
    [IS_hbrp] = {"hbrp", 0x1ac, 11, UNIT_LNOP, ""},
    ALL_INSTRUCTIONS(DEFINE)};

#define COVER(name, opcode, bits, ...) [(opcode)...(opcode) + (1 << (11 - (bits))) - 1] = IS_##name,
static const uint8_t by_opcode[1 << 11] = {ALL_INSTRUCTIONS(COVER)};
_Static_assert(MNEMONICS <= 256, "a mnemonic must fit a byte");

static uint32_t field(uint32_t word, unsigned shift, unsigned bits) {
    return word >> shift & ((1u << bits) - 1);
}

static uint32_t signed_field(uint32_t word, unsigned shift, unsigned bits) {
    uint32_t sign = 1u << (bits - 1);
    return (field(word, shift, bits) ^ sign) - sign;
}

static uint32_t immediate(char letter, uint32_t word, uint32_t address) {
    switch (letter) {
    case 'w':
        return signed_field(word, 14, 10);
    case 'h':
        return (signed_field(word, 14, 10) & 0xffff) * 0x10001;
    case 'y':
        return field(word, 14, 8) * 0x01010101;
    case 'q':
        return signed_field(word, 14, 10) * 16;
    case '7':
        return signed_field(word, 14, 7);
    case 'i':
        return signed_field(word, 7, 16);
    case 'x':
        return field(word, 7, 16);
    case 'X':
        return field(word, 7, 18);
    case 'A':
        return field(word, 7, 16) * 4;
    case 'R':
        return (address + field(word, 7, 16) * 4) & ADDRESS_MASK;
    case 'n':
        return field(word, 7, 7);
    default:
        return field(word, 0, 14);
    }
}

/* The two high bits of a hint's offset lie apart from the rest. */
static uint32_t hinted_branch(const struct instruction *hint) {
    uint32_t high = signed_field(hint->word, hint->mnemonic == IS_hbr ? 14 : 23, 2);
    return (hint->address + (high << 7 | field(hint->word, 0, 7)) * 4) & ADDRESS_MASK;
}

struct instruction spusim_decode(uint32_t word, uint32_t address) {
    enum mnemonic mnemonic = by_opcode[word >> 21];
    if (mnemonic == IS_hbr && word & PREFETCH_BIT) {
        mnemonic = IS_hbrp;
    }
    const struct definition *definition = &spusim_definitions[mnemonic];
    struct instruction decoded = {
        .address = address,
        .word = word,
        .mnemonic = mnemonic,
        .unit = definition->unit,
        .rt = field(word, definition->opcode_bits == 4 ? 21 : 0, 7),
        .ra = field(word, 7, 7),
        .rb = field(word, 14, 7),
        .rc = field(word, 0, 7),
    };
    for (const char *letter = definition->operands; *letter; letter++) {
        decoded.writes_rt |= *letter == 't' || *letter == 'u';
        decoded.reads_ra |= *letter == 'a';
        switch (*letter) {
        case 's':
        case 'u':
            decoded.sources[decoded.source_count++] = decoded.rt;
            break;
        case 'a':
            decoded.sources[decoded.source_count++] = decoded.ra;
            break;
        case 'b':
            decoded.sources[decoded.source_count++] = decoded.rb;
            break;
        case 'c':
            decoded.sources[decoded.source_count++] = decoded.rc;
            break;
        case 'H':
            decoded.hinted_branch = hinted_branch(&decoded);
            break;
        case 't':
        case ',':
        case '(':
        case ')':
            break;
        default:
            decoded.immediate = immediate(*letter, word, address);
        }
    }
    return decoded;
}

static int print_operand(const struct instruction *in, char letter, char *text, size_t room) {
    switch (letter) {
    case 't':
    case 's':
    case 'u':
        return snprintf(text, room, "$%u", in->rt);
    case 'a':
        return snprintf(text, room, "$%u", in->ra);
    case 'b':
        return snprintf(text, room, "$%u", in->rb);
    case 'c':
        return snprintf(text, room, "$%u", in->rc);
    case 'n':
        return snprintf(text, room, in->unit == UNIT_CHANNEL ? "$ch%u" : "$sp%u", in->immediate);
    case 'H':
        return snprintf(text, room, "0x%x", in->hinted_branch);
    case 'h':
    case 'y':
        return snprintf(text, room, "%d", (int32_t)signed_field(in->word, 14, 10));
    default:
        if (strchr(",()", letter)) {
            return snprintf(text, room, "%c", letter);
        }
        return strchr("wq7i", letter) ? snprintf(text, room, "%d", (int32_t)in->immediate)
                                      : snprintf(text, room, "0x%x", in->immediate);
    }
}

void spusim_disassemble(const struct instruction *instruction, char text[INSTRUCTION_TEXT_BYTES]) {
    const struct definition *definition = &spusim_definitions[instruction->mnemonic];
    size_t len = snprintf(text, INSTRUCTION_TEXT_BYTES, "%s%s", definition->name,
                          *definition->operands ? " " : "");
    for (const char *letter = definition->operands; *letter; letter++) {
        len += print_operand(instruction, *letter, text + len, INSTRUCTION_TEXT_BYTES - len);
    }
}
