/* What each computing instruction does, after IBM's "Synergistic Processor Unit Instruction Set
 * Architecture". Each becomes do_MNEMONIC(core, op), which is false if the SPU has halted. */
#ifndef CELL_SIM_SEMANTICS_H
#define CELL_SIM_SEMANTICS_H

#include "cell/sim/vector.h"

#define REGISTER(offset) (*(u32x4 *)((uint8_t *)core->registers + (offset)))
#define RT REGISTER(op->rt)
#define RA REGISTER(op->ra)
#define RB REGISTER(op->rb)
#define RC REGISTER(op->rc)
#define IMMEDIATE splat(op->immediate)

#define EFFECT(name, statement)                                                                    \
    INLINE bool do_##name(struct core *core, const struct op *op) {                                \
        statement;                                                                                 \
        return true;                                                                               \
    }
#define RESULT(name, value) EFFECT(name, RT = (u32x4)(value))

/* An operation on lanes `a` and `b` of `type`, where `b` is a register or an immediate. */
#define BINARY(name, type, second, value)                                                          \
    EFFECT(name, type a = (type)RA; type b = (type)(second); RT = (u32x4)(value))
#define BOTH_FORMS(name, type, value)                                                              \
    BINARY(name, type, RB, value) BINARY(name##i, type, IMMEDIATE, value)
#define LOGIC(name, value)                                                                         \
    BOTH_FORMS(name, u32x4, value)                                                                 \
    BINARY(name##hi, u32x4, IMMEDIATE, value) BINARY(name##bi, u32x4, IMMEDIATE, value)

/* A shift of every lane by its own count, and of all by one. `n` is the count before masking. */
#define SHIFT(name, type, lane, value)                                                             \
    EFFECT(name, type a = (type)RA; type n = (type)RB; RT = (u32x4)(value))                        \
    EFFECT(name##i, type a = (type)RA; lane n = (lane)op->immediate; RT = (u32x4)(value))
#define QUADWORD_SHIFT(name, value)                                                                \
    EFFECT(name, uint32_t n = preferred_slot(RB); RT = (value))                                    \
    EFFECT(name##i, uint32_t n = op->immediate; RT = (value))

INLINE u32x4 carry_out(u32x4 a, u32x4 b, u32x4 carry) {
    return ((a & b) | ((a | b) & ~(a + b + (carry & 1)))) >> 31;
}

INLINE u32x4 leading_zeros(u32x4 value) {
    for (int i = 0; i < 4; i++) {
        value[i] = value[i] ? __builtin_clz(value[i]) : 32;
    }
    return value;
}

INLINE u32x4 count_ones(u32x4 value) {
    value -= value >> 1 & 0x55555555;
    value = (value & 0x33333333) + (value >> 2 & 0x33333333);
    return (value + (value >> 4)) & 0x0f0f0f0f;
}

INLINE u32x4 sum_bytes(u32x4 value) {
    value = (value & 0x00ff00ff) + (value >> 8 & 0x00ff00ff);
    return (value & 0xffff) + (value >> 16);
}

/* The low bit of each of `lanes` lanes. */
INLINE u32x4 gather_bits(u32x4 value, int lanes) {
    uint32_t bits = 0;
    for (int i = 1; i <= lanes; i++) {
        bits = bits << 1 | (((u8x16)value)[LANE(i * 16 / lanes - 1, 16)] & 1);
    }
    return in_preferred_slot(bits);
}

/* The shuffle that puts a scalar of `size` bytes where `address` lies in a quadword. */
INLINE u32x4 insertion_control(uint32_t address, uint8_t size) {
    u8x16 offset = BYTE_NUMBERS - (uint8_t)(address & (16 - size));
    u8x16 scalar = offset + (uint8_t)(size < 4 ? 4 - size : 0);
    return select_bits((u32x4)(BYTE_NUMBERS + 16), (u32x4)scalar, (u32x4)(offset < size));
}

INLINE u32x4 load(const struct core *core, uint32_t address) {
    return swap_order(*(const u32x4 *)(core->store + (address & ADDRESS_MASK & ~15u)));
}

INLINE void store(struct core *core, uint32_t address, u32x4 value) {
    *(u32x4 *)(core->store + (address & ADDRESS_MASK & ~15u)) = swap_order(value);
    if (core->holds_code[(address & ADDRESS_MASK) / 16]) {
        core->code_changed = true;
    }
}

#define DISPLACED (preferred_slot(RA) + op->immediate)
#define INDEXED (preferred_slot(RA) + preferred_slot(RB))
#define HINT(name, target)                                                                         \
    EFFECT(name, core->hinted_branch = op->address;                                                \
           core->hinted_target = (target) & ADDRESS_MASK & ~3u)
#define HALT_FORM(name, type, second, condition)                                                   \
    INLINE bool do_##name(struct core *core, const struct op *op) {                                \
        type a = (type)preferred_slot(RA), b = (type)(second);                                     \
        if (condition) {                                                                           \
            core->halted_at = op->address;                                                         \
        }                                                                                          \
        return !(condition);                                                                       \
    }
#define HALT(name, type, condition)                                                                \
    HALT_FORM(name, type, preferred_slot(RB), condition)                                           \
    HALT_FORM(name##i, type, op->immediate, condition)

// clang-format off
BOTH_FORMS(a, u32x4, a + b)
BOTH_FORMS(ah, u16x8, a + b)
BOTH_FORMS(sf, u32x4, b - a)
BOTH_FORMS(sfh, u16x8, b - a)
RESULT(addx, RA + RB + (RT & 1))
RESULT(sfx, RB + ~RA + (RT & 1))
RESULT(cg, (RA > ~RB) & 1)
RESULT(bg, (RB >= RA) & 1)
RESULT(cgx, carry_out(RA, RB, RT))
RESULT(bgx, carry_out(~RA, RB, RT))

BOTH_FORMS(mpy, u32x4, multiply_low(a, b))
BOTH_FORMS(mpyu, u32x4, (a & 0xffff) * (b & 0xffff))
RESULT(mpya, multiply_low(RA, RB) + RC)
RESULT(mpyh, multiply_low(RA >> 16, RB) << 16)
RESULT(mpys, (s32x4)multiply_low(RA, RB) >> 16)
RESULT(mpyhh, multiply_low(RA >> 16, RB >> 16))
RESULT(mpyhha, multiply_low(RA >> 16, RB >> 16) + RT)
RESULT(mpyhhu, (RA >> 16) * (RB >> 16))
RESULT(mpyhhau, (RA >> 16) * (RB >> 16) + RT)

LOGIC(and, a & b)
LOGIC(or, a | b)
LOGIC(xor, a ^ b)
RESULT(andc, RA & ~RB)
RESULT(orc, RA | ~RB)
RESULT(nand, ~(RA & RB))
RESULT(nor, ~(RA | RB))
RESULT(eqv, ~(RA ^ RB))
RESULT(selb, select_bits(RA, RB, RC))
RESULT(orx, in_preferred_slot(RA[0] | RA[1] | RA[2] | RA[3]))

BOTH_FORMS(ceq, u32x4, a == b)
BOTH_FORMS(ceqh, u16x8, a == b)
BOTH_FORMS(ceqb, u8x16, a == b)
BOTH_FORMS(cgt, s32x4, a > b)
BOTH_FORMS(cgth, s16x8, a > b)
BOTH_FORMS(cgtb, s8x16, a > b)
BOTH_FORMS(clgt, u32x4, a > b)
BOTH_FORMS(clgth, u16x8, a > b)
BOTH_FORMS(clgtb, u8x16, a > b)
HALT(heq, uint32_t, a == b)
HALT(hgt, int32_t, a > b)
HALT(hlgt, uint32_t, a > b)

RESULT(il, IMMEDIATE)
RESULT(ila, IMMEDIATE)
RESULT(ilh, IMMEDIATE << 16 | IMMEDIATE)
RESULT(ilhu, IMMEDIATE << 16)
RESULT(iohl, RT | IMMEDIATE)
RESULT(mfspr, splat(0)) /* the Cell defines no special register */

RESULT(clz, leading_zeros(RA))
RESULT(cntb, count_ones(RA))
RESULT(sumb, sum_bytes(RB) << 16 | sum_bytes(RA))
BINARY(avgb, u8x16, RB, (a | b) - ((a ^ b) >> 1))
BINARY(absdb, u8x16, RB, select_bits((u32x4)(b - a), (u32x4)(a - b), (u32x4)(a > b)))
RESULT(xsbh, (s16x8)((u16x8)RA << 8) >> 8)
RESULT(xshw, (s32x4)(RA << 16) >> 16)
RESULT(xswd, (((u64x2)RA & 0xffffffff) ^ 0x80000000) - 0x80000000)

/* C leaves a shift by the lane's whole width undefined, so long shifts go in three steps. */
#define LEFT(a, n, width) ((a) << ((n) & ((width) - 1)) << (((n) & (width)) >> 1) << (((n) & (width)) >> 1))
#define RIGHT(a, n, width) ((a) >> ((n) & ((width) - 1)) >> (((n) & (width)) >> 1) >> (((n) & (width)) >> 1))
SHIFT(shl, u32x4, uint32_t, LEFT(a, n, 32))
SHIFT(shlh, u16x8, uint16_t, LEFT(a, n, 16))
SHIFT(rot, u32x4, uint32_t, a << (n & 31) | a >> (-n & 31))
SHIFT(roth, u16x8, uint16_t, a << (n & 15) | a >> (-n & 15))
SHIFT(rotm, u32x4, uint32_t, RIGHT(a, -n, 32))
SHIFT(rothm, u16x8, uint16_t, RIGHT(a, -n, 16))
SHIFT(rotma, u32x4, uint32_t, RIGHT((s32x4)a, -n, 32))
SHIFT(rotmah, u16x8, uint16_t, RIGHT((s16x8)a, -n, 16))

QUADWORD_SHIFT(shlqbi, shift_bits_left(RA, shift_bytes_left(RA, 8), n))
QUADWORD_SHIFT(rotqbi, shift_bits_left(RA, rotate_bytes(RA, 8), n))
QUADWORD_SHIFT(rotqmbi, shift_bits_right(RA, -n))
QUADWORD_SHIFT(shlqby, shift_bytes_left(RA, n))
QUADWORD_SHIFT(rotqby, rotate_bytes(RA, n))
QUADWORD_SHIFT(rotqmby, shift_bytes_right(RA, -n))
RESULT(shlqbybi, shift_bytes_left(RA, preferred_slot(RB) >> 3))
RESULT(rotqbybi, rotate_bytes(RA, preferred_slot(RB) >> 3))
RESULT(rotqmbybi, shift_bytes_right(RA, -(preferred_slot(RB) >> 3)))

RESULT(shufb, shuffle_bytes(RA, RB, (u8x16)RC))
RESULT(gb, gather_bits(RA, 4))
RESULT(gbh, gather_bits(RA, 8))
RESULT(gbb, gather_bits(RA, 16))
RESULT(fsm, expand_bits(preferred_slot(RA), 4))
RESULT(fsmh, expand_bits(preferred_slot(RA), 8))
RESULT(fsmb, expand_bits(preferred_slot(RA), 16))
RESULT(fsmbi, expand_bits(op->immediate, 16))
RESULT(cbd, insertion_control(DISPLACED, 1))
RESULT(chd, insertion_control(DISPLACED, 2))
RESULT(cwd, insertion_control(DISPLACED, 4))
RESULT(cdd, insertion_control(DISPLACED, 8))
RESULT(cbx, insertion_control(INDEXED, 1))
RESULT(chx, insertion_control(INDEXED, 2))
RESULT(cwx, insertion_control(INDEXED, 4))
RESULT(cdx, insertion_control(INDEXED, 8))

RESULT(lqd, load(core, DISPLACED))
RESULT(lqx, load(core, INDEXED))
RESULT(lqa, load(core, op->immediate))
RESULT(lqr, load(core, op->immediate))
EFFECT(stqd, store(core, DISPLACED, RT))
EFFECT(stqx, store(core, INDEXED, RT))
EFFECT(stqa, store(core, op->immediate, RT))
EFFECT(stqr, store(core, op->immediate, RT))

HINT(hbr, preferred_slot(RA))
HINT(hbra, op->immediate)
HINT(hbrr, op->immediate)
// clang-format on

#endif
