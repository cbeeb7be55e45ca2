/* As much of an x86-64 assembler as the compiler needs. */
#ifndef CELL_SIM_X86_H
#define CELL_SIM_X86_H

#include <stdint.h>

/* 128-bit VEX instructions with the 66 prefix: the opcode map, then the opcode. */
enum vex {
    NO_VEX,
    VPCMPGTB = 0x164,
    VPCMPGTW = 0x165,
    VPCMPGTD = 0x166,
    VMOVDQA_LOAD = 0x16f,
    VPCMPEQB = 0x174,
    VPCMPEQW = 0x175,
    VPCMPEQD = 0x176,
    VMOVDQA_STORE = 0x17f,
    VPMULLW = 0x1d5,
    VPAND = 0x1db,
    VPANDN = 0x1df,
    VPOR = 0x1eb,
    VPXOR = 0x1ef,
    VPMADDWD = 0x1f5,
    VPSUBB = 0x1f8,
    VPSUBW = 0x1f9,
    VPSUBD = 0x1fa,
    VPADDW = 0x1fd,
    VPADDD = 0x1fe,
    VPSHUFB = 0x200,
    VPMULLD = 0x240,
    VPBROADCASTB = 0x278,
    VPBLENDVB = 0x34c,
};

/* Shifts by a constant: the opcode, then its extension. */
enum shift {
    NO_SHIFT,
    VPSRLW = 0x712,
    VPSRAW = 0x714,
    VPSLLW = 0x716,
    VPSRLD = 0x722,
    VPSRAD = 0x724,
    VPSLLD = 0x726,
    VPSRLQ = 0x732,
    VPSRLDQ = 0x733,
    VPSLLQ = 0x736,
    VPSLLDQ = 0x737,
};

/* A ModRM byte less its register field, and for memory a displacement. */
enum place { X0 = 0xc0, X1, X2, X3, AT_RDX = 0x82, AT_RDI_PLUS_RAX = 0x84, AT_RDI = 0x87 };
struct operand {
    enum place place;
    uint32_t displacement;
};

struct code {
    uint8_t *next;
};

/* Little-endian. */
static inline void emit(struct code *code, uint64_t value, int bytes) {
    for (int i = 0; i < bytes; i++) {
        *code->next++ = (uint8_t)(value >> 8 * i);
    }
}

static inline struct operand xmm(enum place place) {
    return (struct operand){place, 0};
}

static inline void emit_operand(struct code *code, unsigned field, struct operand operand) {
    emit(code, operand.place | (field & 7) << 3, 1);
    if (operand.place == AT_RDI_PLUS_RAX) {
        emit(code, 0x07, 1);
    }
    if (operand.place < X0) {
        emit(code, operand.displacement, 4);
    }
}

/* An instruction of one opcode byte. `field` is its extension, or 0 for eax. */
static inline void emit_scalar(struct code *code, uint8_t opcode, unsigned field,
                               struct operand operand) {
    emit(code, opcode, 1);
    emit_operand(code, field, operand);
}

static inline void emit_vex(struct code *code, unsigned opcode, unsigned target, unsigned first,
                            struct operand second) {
    unsigned map = opcode >> 8, last = (~(first & 7) & 15) << 3 | 1;
    if (map == 1) {
        emit(code, 0xc5 | (0x80 | last) << 8, 2);
    } else {
        emit(code, 0xc4 | (0xe0 | map) << 8 | last << 16, 3);
    }
    emit_scalar(code, (uint8_t)opcode, target, second);
}

static inline void emit_load(struct code *code, enum place target, struct operand source) {
    emit_vex(code, VMOVDQA_LOAD, target, 0, source);
}

static inline void emit_store(struct code *code, struct operand target, enum place source) {
    emit_vex(code, VMOVDQA_STORE, source, 0, target);
}

static inline void emit_shift(struct code *code, enum shift shift, enum place target,
                              enum place source, unsigned count) {
    emit_vex(code, 0x100 | shift >> 4, shift & 7, target, xmm(source));
    emit(code, count, 1);
}

/* Replaces the bytes of `target` where those of `mask` have their top bit set. */
static inline void emit_blend(struct code *code, enum place target, enum place source,
                              enum place mask) {
    emit_vex(code, VPBLENDVB, target, target, xmm(source));
    emit(code, (mask & 7) << 4, 1);
}

#endif
