/* A decoded kernel.
 *
 * Every operand is a row: one 32-bit word for each lane of a warp. A 64-bit value takes two rows,
 * the low one first; a predicate is 0 or all ones; a narrower value has junk in its upper bits.
 * Constants and special registers are rows too, so an instruction has one form. Calls are inlined.
 */
#ifndef GPU_SIM_PROGRAM_H
#define GPU_SIM_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "gpu/sim/fault.h"
#include "gpu/sim/ptxsim.h"

enum { LANES = 32 };
#define ALL_LANES UINT32_MAX
typedef uint32_t row[LANES];

/* The limits of compute capability 9.0. */
enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_WARPS = MAX_BLOCK_THREADS / LANES,
    MAX_STATIC_SHARED = 48 << 10,
    MAX_OPT_IN_SHARED = 227 << 10,
    MAX_LOCAL_BYTES = 512 << 10,
    MAX_PARAMETER_BYTES = 32764,
    BARRIERS = 16,
};

/* Unowned bytes before each shared variable; a multiple of 128 leaves the banks alone. */
enum { SHARED_GAP = 256 };

/* Row 0 is an absent operand, and reads as zero. */
enum fixed_row {
    ROW_NONE,
    ROW_CARRY = 2,
    ROW_SINK,
    ROW_DYNAMIC_SHARED = ROW_SINK + 2,
    ROW_DYNAMIC_SHARED_SIZE = ROW_DYNAMIC_SHARED + 2,
    ROW_TID,
    ROW_NTID = ROW_TID + 3,
    ROW_CTAID = ROW_NTID + 3,
    ROW_NCTAID = ROW_CTAID + 3,
    ROW_LANEID = ROW_NCTAID + 3,
    ROW_WARPID,
    ROW_LANEMASK_EQ,
    ROW_LANEMASK_LT,
    ROW_LANEMASK_LE,
    ROW_LANEMASK_GT,
    ROW_LANEMASK_GE,
    FIXED_ROWS
};

/* clang-format off */
enum opcode {
    /* These touch only the lane's own registers. */
    OP_ADD, OP_SUB, OP_MAD, OP_MAD24, OP_DIV, OP_REM, OP_ABS, OP_NEG, OP_MIN, OP_MAX, OP_SAD,
    OP_DP4A, OP_DP2A, OP_AND, OP_OR, OP_XOR, OP_NOT, OP_CNOT, OP_LOP3, OP_SHL, OP_SHR, OP_SHF,
    OP_POPC, OP_CLZ, OP_BFIND, OP_BREV, OP_BFE, OP_BFI, OP_BMSK, OP_SZEXT, OP_FNS, OP_PRMT,
    OP_SET, OP_SELP, OP_SLCT, OP_MOV, OP_PACK, OP_UNPACK, OP_CVT, OP_ISSPACEP, OP_NOP,
    LAST_LANE_OPCODE = OP_NOP,
    OP_LD, OP_ST, OP_ATOM,
    OP_SHFL, OP_VOTE, OP_MATCH, OP_REDUX, OP_WARP_SYNC,
    OP_ACTIVEMASK, OP_BAR, OP_BRA, OP_BRX, OP_EXIT, OP_TRAP,
};

enum mode {
    MODE_NONE, MODE_LO, MODE_HI, MODE_WIDE, MODE_LEFT, MODE_RIGHT,
    MODE_EQ, MODE_NE, MODE_LT, MODE_LE, MODE_GT, MODE_GE,
    MODE_F4E, MODE_B4E, MODE_RC8, MODE_ECL, MODE_ECR, MODE_RC16,
    MODE_UP, MODE_DOWN, MODE_BFLY, MODE_IDX, MODE_ALL, MODE_ANY, MODE_UNI, MODE_BALLOT,
    MODE_ADD, MODE_MIN, MODE_MAX, MODE_INC, MODE_DEC, MODE_EXCH, MODE_CAS, MODE_POPC,
    MODE_AND, MODE_OR, MODE_XOR,
};
/* clang-format on */

enum space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_CONST, SPACE_PARAM };

enum flag {
    CARRY_IN = 1 << 0,
    CARRY_OUT = 1 << 1,
    SATURATE = 1 << 2,
    CLAMP = 1 << 3,
    SHIFT_AMOUNT = 1 << 4,
    NEGATED_INPUT = 1 << 5, /* the predicate that setp, vote or bar.red reads */
    NEGATED_GUARD = 1 << 6,
    POLLS = 1 << 7,   /* may be waiting for another thread's write */
    ALIGNED = 1 << 8, /* a barrier that the whole warp must reach together */
    ARRIVE_ONLY = 1 << 9,
    /* Set by program_prepare: */
    LEADER = 1 << 10,           /* first of a basic block */
    MAY_STORE_SHARED = 1 << 11, /* here or later, before the next barrier of the whole block */
};

struct type {
    uint8_t bits; /* 1 for a predicate */
    bool is_signed;
};

enum { MAX_OUTPUTS = 4, MAX_INPUTS = 5, MEMBER_MASK = 3 /* which input of a warp instruction */ };

struct instruction {
    uint8_t opcode, class, mode, combine, space, elements;
    uint8_t wide_out, wide_in; /* a bit for each operand that has two rows */
    struct type type, source;  /* the same, unless the instruction names two */
    uint16_t flags;
    uint32_t out[MAX_OUTPUTS], in[MAX_INPUTS], guard;
    uint32_t line;
    uint32_t target;   /* of bra; for brx, where its `offset` targets start in the jump table */
    uint32_t run;      /* instructions executed as one step from here; 0 inside such a run */
    uint32_t distance; /* the fewest instructions from here to the end */
    int64_t offset;
};

/* The compact form that the inner loop reads. */
struct quick {
    uint16_t kind, d, a, b, c, extra;
};

struct constant {
    uint32_t row;
    uint64_t value;
};

struct extent {
    uint32_t offset, size;
};

struct program {
    char *name;
    struct instruction *code;
    struct quick *quick;
    uint32_t *jump_table;
    struct constant *constants;
    struct extent *parameters, *shared;
    size_t length, jump_count, constant_count, parameter_count, shared_count;
    uint32_t rows, parameter_bytes, local_bytes;
    uint32_t shared_bytes, shared_end; /* without and with the gaps */
    uint32_t max_threads, required_threads[3];
    uint32_t shared_store_sizes; /* the bytes that each store to shared memory moves, ORed */
};

static inline void program_free(struct program *program) {
    free(program->name);
    free(program->code);
    free(program->quick);
    free(program->jump_table);
    free(program->constants);
    free(program->parameters);
    free(program->shared);
}

#endif
