/* Compiled code is a handler: rdi is the core and rsi the op. rdx points to the constants. The
 * SPU's registers stay in memory, and each instruction computes its result in X0. */
#include "cell/sim/compiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cell/sim/vector.h"
#include "cell/sim/x86.h"

enum {
    CODE_BYTES = 8 << 20,
    PAGE_BYTES = 4096,
    MAX_BYTES_PER_OP = 160, /* with a run's entry and exit */
    MAX_CONSTANTS = 2048,
    MAX_CONSTANTS_PER_OP = 3,
    PREFERRED_SLOT_OFFSET = 12,
};

struct compiler {
    uint8_t *memory;
    struct code code;
    size_t constant_count;
    u32x4 constants[MAX_CONSTANTS];
};

static bool is_zero(u32x4 value) {
    return !(value[0] | value[1] | value[2] | value[3]);
}

static struct operand constant(struct compiler *compiler, u32x4 value) {
    size_t i = 0;
    compiler->constants[compiler->constant_count] = value;
    while (!is_zero(compiler->constants[i] ^ value)) {
        i++;
    }
    compiler->constant_count += i == compiler->constant_count;
    return (struct operand){AT_RDX, i * sizeof value};
}

#define IN_CORE(place, member, offset)                                                             \
    ((struct operand){place, offsetof(struct core, member) + (offset)})
#define RT IN_CORE(AT_RDI, registers, op->rt)
#define RA IN_CORE(AT_RDI, registers, op->ra)
#define RB IN_CORE(AT_RDI, registers, op->rb)
#define RC IN_CORE(AT_RDI, registers, op->rc)
#define SLOT(offset) IN_CORE(AT_RDI, registers, (offset) + PREFERRED_SLOT_OFFSET)
#define WORDS(word) constant(compiler, splat(word))
#define BYTES(bytes) constant(compiler, (u32x4)(bytes))
#define LOAD(target, source) emit_load(&compiler->code, target, source)
#define APPLY(opcode, target, operand) emit_vex(&compiler->code, opcode, target, target, operand)
#define COMBINE(opcode, target, first, second)                                                     \
    emit_vex(&compiler->code, opcode, target, first, second)
#define SHIFT(shift, target, source, count)                                                        \
    emit_shift(&compiler->code, shift, target, source, count)

/* An SPU instruction that is a single x86 instruction, apart from the adjustments named here. */
struct recipe {
    enum vex opcode;
    bool swapped, inverted;
    uint32_t sign_bits; /* flipped first, to compare without sign */
};
#define BOTH(name, ...) [IS_##name] = {__VA_ARGS__}, [IS_##name##i] = {__VA_ARGS__}
#define LOGIC(name, opcode)                                                                        \
    BOTH(name, opcode), [IS_##name##hi] = {opcode}, [IS_##name##bi] = {opcode}
static const struct recipe recipes[MNEMONICS] = {
    BOTH(a, VPADDD),
    BOTH(ah, VPADDW),
    BOTH(sf, VPSUBD, .swapped = true),
    BOTH(sfh, VPSUBW, .swapped = true),
    LOGIC(and, VPAND),
    LOGIC(or, VPOR),
    LOGIC(xor, VPXOR),
    [IS_andc] = {VPANDN, .swapped = true},
    [IS_orc] = {VPANDN, .inverted = true},
    [IS_nand] = {VPAND, .inverted = true},
    [IS_nor] = {VPOR, .inverted = true},
    [IS_eqv] = {VPXOR, .inverted = true},
    BOTH(ceq, VPCMPEQD),
    BOTH(ceqh, VPCMPEQW),
    BOTH(ceqb, VPCMPEQB),
    BOTH(cgt, VPCMPGTD),
    BOTH(cgth, VPCMPGTW),
    BOTH(cgtb, VPCMPGTB),
    BOTH(clgt, VPCMPGTD, .sign_bits = 0x80000000),
    BOTH(clgth, VPCMPGTW, .sign_bits = 0x80008000),
    BOTH(clgtb, VPCMPGTB, .sign_bits = 0x80808080),
};

/* Each compile_ function is false, and emits nothing, for an instruction that is not of its kind.
 */
typedef bool compile_function(struct compiler *compiler, enum mnemonic mnemonic,
                              const struct op *op);

static struct operand second_operand(struct compiler *compiler, enum mnemonic mnemonic,
                                     const struct op *op) {
    return strchr(spusim_definitions[mnemonic].operands, 'b') ? RB : WORDS(op->immediate);
}

static bool compile_recipe(struct compiler *compiler, enum mnemonic mnemonic, const struct op *op) {
    const struct recipe *recipe = &recipes[mnemonic];
    if (!recipe->opcode) {
        return false;
    }
    struct operand second = second_operand(compiler, mnemonic, op);
    LOAD(X0, recipe->swapped ? second : RA);
    if (recipe->sign_bits) {
        LOAD(X1, WORDS(recipe->sign_bits));
        APPLY(VPXOR, X0, xmm(X1));
        APPLY(VPXOR, X1, second);
        second = xmm(X1);
    }
    APPLY(recipe->opcode, X0, recipe->swapped ? RA : second);
    if (recipe->inverted) {
        APPLY(VPXOR, X0, WORDS(UINT32_MAX));
    }
    return true;
}

static bool compile_constant(struct compiler *compiler, enum mnemonic mnemonic,
                             const struct op *op) {
    uint32_t value = op->immediate;
    switch (mnemonic) {
    case IS_il:
    case IS_ila:
        LOAD(X0, WORDS(value));
        return true;
    case IS_ilh:
    case IS_ilhu:
        LOAD(X0, WORDS(value << 16 | (mnemonic == IS_ilh ? value : 0)));
        return true;
    case IS_iohl:
        LOAD(X0, WORDS(value));
        APPLY(VPOR, X0, RT);
        return true;
    case IS_fsmbi:
        LOAD(X0, BYTES(expand_bits(value, 16)));
        return true;
    default:
        return false;
    }
}

/* Subtraction adds the complement, with a carry that is 1 unless it is given. */
static bool compile_carry(struct compiler *compiler, enum mnemonic mnemonic, const struct op *op) {
    bool subtracts = mnemonic == IS_sfx || mnemonic == IS_bg || mnemonic == IS_bgx;
    if (!subtracts && mnemonic != IS_addx && mnemonic != IS_cg && mnemonic != IS_cgx) {
        return false;
    }
    LOAD(X1, RA);
    if (subtracts) {
        APPLY(VPXOR, X1, WORDS(UINT32_MAX));
    }
    COMBINE(VPADDD, X0, X1, RB);
    if (mnemonic != IS_cg) {
        LOAD(X2, WORDS(1));
        APPLY(VPAND, X2, mnemonic == IS_bg ? xmm(X2) : RT);
        APPLY(VPADDD, X0, xmm(X2));
    }
    if (mnemonic != IS_addx && mnemonic != IS_sfx) {
        COMBINE(VPOR, X2, X1, RB);
        APPLY(VPAND, X1, RB);
        APPLY(VPANDN, X0, xmm(X2));
        APPLY(VPOR, X0, xmm(X1));
        SHIFT(VPSRLD, X0, X0, 31);
    }
    return true;
}

static bool compile_multiply(struct compiler *compiler, enum mnemonic mnemonic,
                             const struct op *op) {
    if (spusim_definitions[mnemonic].unit != UNIT_MULTIPLY) {
        return false;
    }
    bool is_high = mnemonic == IS_mpyhh || mnemonic == IS_mpyhha;
    struct operand second = second_operand(compiler, mnemonic, op);
    LOAD(X0, RA);
    if (mnemonic == IS_mpyh) {
        SHIFT(VPSRLD, X0, X0, 16);
        APPLY(VPMULLW, X0, second);
        SHIFT(VPSLLD, X0, X0, 16);
    } else if (mnemonic == IS_mpyhhu || mnemonic == IS_mpyhhau) {
        LOAD(X1, second);
        SHIFT(VPSRLD, X0, X0, 16);
        SHIFT(VPSRLD, X1, X1, 16);
        APPLY(VPMULLD, X0, xmm(X1));
    } else if (mnemonic == IS_mpyu || mnemonic == IS_mpyui) {
        LOAD(X1, WORDS(0xffff));
        APPLY(VPAND, X0, xmm(X1));
        APPLY(VPAND, X1, second);
        APPLY(VPMULLD, X0, xmm(X1));
    } else {
        APPLY(VPAND, X0, WORDS(is_high ? 0xffff0000 : 0xffff));
        APPLY(VPMADDWD, X0, second);
    }
    if (mnemonic == IS_mpys) {
        SHIFT(VPSRAD, X0, X0, 16);
    } else if (mnemonic == IS_mpya || mnemonic == IS_mpyhha || mnemonic == IS_mpyhhau) {
        APPLY(VPADDD, X0, mnemonic == IS_mpya ? RC : RT);
    }
    return true;
}

/* The host's shifts, like the SPU's, leave only zeros or the sign after a count past the width. */
static bool compile_shift(struct compiler *compiler, enum mnemonic mnemonic, const struct op *op) {
    static const struct {
        enum shift shift, wrapped; /* the second brings back what the first drops */
        uint8_t mask;
        bool negated;
    } shifts[MNEMONICS] = {
        [IS_shli] = {VPSLLD, .mask = 63},
        [IS_shlhi] = {VPSLLW, .mask = 31},
        [IS_roti] = {VPSLLD, VPSRLD, .mask = 31},
        [IS_rothi] = {VPSLLW, VPSRLW, .mask = 15},
        [IS_rotmi] = {VPSRLD, .mask = 63, .negated = true},
        [IS_rothmi] = {VPSRLW, .mask = 31, .negated = true},
        [IS_rotmai] = {VPSRAD, .mask = 63, .negated = true},
        [IS_rotmahi] = {VPSRAW, .mask = 31, .negated = true},
        [IS_shlqbyi] = {VPSLLDQ, .mask = 31},
        [IS_rotqbyi] = {VPSLLDQ, VPSRLDQ, .mask = 15},
        [IS_rotqmbyi] = {VPSRLDQ, .mask = 31, .negated = true},
    };
    if (!shifts[mnemonic].mask) {
        return false;
    }
    unsigned count =
        (shifts[mnemonic].negated ? -op->immediate : op->immediate) & shifts[mnemonic].mask;
    LOAD(X1, RA);
    SHIFT(shifts[mnemonic].shift, X0, X1, count);
    if (shifts[mnemonic].wrapped) {
        SHIFT(shifts[mnemonic].wrapped, X1, X1, shifts[mnemonic].mask + 1 - count);
        APPLY(VPOR, X0, xmm(X1));
    }
    return true;
}

static bool compile_bit_shift(struct compiler *compiler, enum mnemonic mnemonic,
                              const struct op *op) {
    bool is_right = mnemonic == IS_rotqmbii;
    if (!is_right && mnemonic != IS_shlqbii && mnemonic != IS_rotqbii) {
        return false;
    }
    unsigned count = (is_right ? -op->immediate : op->immediate) & 7;
    LOAD(X0, RA);
    if (mnemonic == IS_rotqbii) {
        COMBINE(VPSHUFB, X1, X0, BYTES(ASCENDING ^ 8));
    } else {
        SHIFT(is_right ? VPSRLDQ : VPSLLDQ, X1, X0, 8);
    }
    SHIFT(is_right ? VPSRLQ : VPSLLQ, X0, X0, count);
    SHIFT(is_right ? VPSLLQ : VPSRLQ, X1, X1, 64 - count);
    APPLY(VPOR, X0, xmm(X1));
    return true;
}

static bool compile_selection(struct compiler *compiler, enum mnemonic mnemonic,
                              const struct op *op) {
    switch (mnemonic) {
    case IS_selb:
        LOAD(X1, RA);
        COMBINE(VPXOR, X0, X1, RB);
        APPLY(VPAND, X0, RC);
        APPLY(VPXOR, X0, xmm(X1));
        return true;
    case IS_rotqby:
        COMBINE(VPBROADCASTB, X2, 0, SLOT(op->rb));
        LOAD(X1, BYTES(ASCENDING));
        APPLY(VPSUBB, X1, xmm(X2));
        APPLY(VPAND, X1, WORDS(0x0f0f0f0f));
        LOAD(X0, RA);
        APPLY(VPSHUFB, X0, xmm(X1));
        return true;
    case IS_shufb: /* as shuffle_bytes in vector.h */
        LOAD(X1, RC);
        COMBINE(VPANDN, X2, X1, WORDS(0x0f0f0f0f));
        LOAD(X0, RA);
        APPLY(VPSHUFB, X0, xmm(X2));
        if (op->rb != op->ra) {
            LOAD(X3, RB);
            APPLY(VPSHUFB, X3, xmm(X2));
            SHIFT(VPSLLW, X2, X1, 3);
            emit_blend(&compiler->code, X0, X3, X2);
        }
        SHIFT(VPSRLW, X2, X1, 4);
        APPLY(VPAND, X2, WORDS(0x0f0f0f0f));
        LOAD(X3, BYTES(SHUFFLE_CONSTANTS));
        APPLY(VPSHUFB, X3, xmm(X2));
        emit_blend(&compiler->code, X0, X3, X1);
        return true;
    default:
        return false;
    }
}

/* Leaves the quadword's address in eax. */
static void emit_address(struct code *code, const char *operands, const struct op *op) {
    emit(code, 0xb8, 1); /* mov eax, immediate */
    emit(code, op->immediate, 4);
    if (strchr(operands, 'a')) {
        emit_scalar(code, 0x03, 0, SLOT(op->ra)); /* add */
    }
    if (strchr(operands, 'b')) {
        emit_scalar(code, 0x03, 0, SLOT(op->rb));
    }
    emit(code, 0x25, 1); /* and eax, immediate */
    emit(code, ADDRESS_MASK & ~15u, 4);
}

static bool compile_load(struct compiler *compiler, enum mnemonic mnemonic, const struct op *op) {
    const struct definition *definition = &spusim_definitions[mnemonic];
    if (definition->unit != UNIT_MEMORY || definition->operands[0] != 't') {
        return false;
    }
    emit_address(&compiler->code, definition->operands, op);
    LOAD(X0, IN_CORE(AT_RDI_PLUS_RAX, store, 0));
    APPLY(VPSHUFB, X0, BYTES(BYTE_NUMBERS));
    return true;
}

static void emit_quadword_store(struct compiler *compiler, const char *operands,
                                const struct op *op) {
    struct code *code = &compiler->code;
    emit_address(code, operands, op);
    LOAD(X0, RT);
    APPLY(VPSHUFB, X0, BYTES(BYTE_NUMBERS));
    emit_store(code, IN_CORE(AT_RDI_PLUS_RAX, store, 0), X0);
    emit(code, 0x04e8c1, 3);                                             /* shr eax, 4 */
    emit_scalar(code, 0x80, 7, IN_CORE(AT_RDI_PLUS_RAX, holds_code, 0)); /* cmp with */
    emit(code, 0, 1);
    emit(code, 0x0774, 2);                                        /* je past the next */
    emit_scalar(code, 0xc6, 0, IN_CORE(AT_RDI, code_changed, 0)); /* mov */
    emit(code, true, 1);
}

static bool compile_op(struct compiler *compiler, enum mnemonic mnemonic, const struct op *op) {
    static compile_function *const kinds[] = {
        compile_recipe, compile_constant,  compile_carry,     compile_multiply,
        compile_shift,  compile_bit_shift, compile_selection, compile_load};
    if (compiler->constant_count + MAX_CONSTANTS_PER_OP >= MAX_CONSTANTS) {
        return false;
    }
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (kinds[i](compiler, mnemonic, op)) {
            emit_store(&compiler->code, RT, X0);
            return true;
        }
    }
    const struct definition *definition = &spusim_definitions[mnemonic];
    if (definition->unit == UNIT_MEMORY) {
        emit_quadword_store(compiler, definition->operands, op);
    }
    return definition->unit == UNIT_MEMORY;
}

/* Gives how many ops it compiled, and through `entry` their code. */
static size_t compile_run(struct compiler *compiler, const struct op *ops, const uint8_t *mnemonics,
                          size_t count, handler **entry) {
    struct code *code = &compiler->code;
    uint8_t *start = code->next;
    emit(code, 0xfa1e0ff3, 4); /* endbr64 */
    emit(code, 0xba48, 2);     /* mov rdx, immediate */
    emit(code, (uintptr_t)compiler->constants, 8);
    size_t done = 0;
    while (done < count && compile_op(compiler, mnemonics[done], &ops[done])) {
        done++;
    }
    if (!done) {
        code->next = start;
        return 0;
    }
    if (done == count) {
        emit(code, 0xc3, 1); /* ret */
    } else {
        emit(code, 0xc68148, 3); /* add rsi, immediate */
        emit(code, done * sizeof *ops, 4);
        emit(code, 0x26ff, 2); /* jmp [rsi] */
    }
    *entry = (handler *)start;
    return done;
}

/* The memory is never writable and executable at once. */
bool spusim_compile(struct compiler *compiler, struct op *ops, const uint8_t *mnemonics,
                    size_t count) {
    size_t used = compiler->code.next - compiler->memory, end = used + count * MAX_BYTES_PER_OP;
    size_t first_page = used / PAGE_BYTES * PAGE_BYTES;
    if (!count || end > CODE_BYTES) {
        return true;
    }
    if (mprotect(compiler->memory + first_page, end - first_page, PROT_READ | PROT_WRITE) != 0) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        i += compile_run(compiler, ops + i, mnemonics + i, count - i, &ops[i].run);
    }
    return mprotect(compiler->memory + first_page, end - first_page, PROT_READ | PROT_EXEC) == 0;
}

struct compiler *spusim_compiler_new(void) {
    struct compiler *compiler = spusim_has_avx2() ? malloc(sizeof *compiler) : NULL;
    if (!compiler) {
        return NULL;
    }
    compiler->memory =
        mmap(NULL, CODE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (compiler->memory == MAP_FAILED) {
        free(compiler);
        return NULL;
    }
    spusim_compiler_reset(compiler);
    return compiler;
}

void spusim_compiler_reset(struct compiler *compiler) {
    compiler->code.next = compiler->memory;
    compiler->constant_count = 0;
}

void spusim_compiler_free(struct compiler *compiler) {
    if (compiler) {
        munmap(compiler->memory, CODE_BYTES);
        free(compiler);
    }
}
