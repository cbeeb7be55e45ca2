#include "gpu/sim/quick.h"

#include "gpu/sim/scalar.h"

/* clang-format off */
enum kind {
    Q_SCALAR, Q_NOP,
    /* Four of each: plain, with CARRY_IN, with CARRY_OUT, and with both. */
    Q_ADD, Q_SUB = Q_ADD + 4, Q_MAD_LO = Q_SUB + 4, Q_MAD_HI = Q_MAD_LO + 4,
    Q_MAD_WIDE = Q_MAD_HI + 4, Q_MAD_WIDE_SIGNED, Q_ADD_64, Q_SUB_64, Q_MAD_64,
    Q_MOV, Q_AND, Q_OR, Q_XOR, Q_NOT, Q_SELP,
    Q_MOV_64, Q_AND_64, Q_OR_64, Q_XOR_64, Q_NOT_64, Q_SELP_64,
    Q_SHL, Q_SHR, Q_SHR_SIGNED, Q_SHL_64, Q_SHR_64, Q_SHF_LEFT, Q_SHF_RIGHT,
    Q_MIN, Q_MAX, Q_EQUAL, Q_LESS, Q_EQUAL_64, Q_LESS_64,
    Q_FIELD, Q_SIGNED_FIELD, Q_INSERT, Q_PERMUTE, Q_LOP3,
    Q_PACK, Q_UNPACK, Q_SIGN_EXTEND,
};
/* clang-format on */

/* In `extra`, for comparisons. */
enum { SIGNED = 1, INVERTED = 2 };

static struct quick of_kind(struct quick quick, unsigned kind, unsigned extra) {
    quick.kind = (uint16_t)kind;
    quick.extra = (uint16_t)extra;
    return quick;
}

static struct quick choose_comparison(const struct instruction *instruction, struct quick quick) {
    enum mode mode = instruction->mode;
    bool is_64 = instruction->source.bits == 64;
    if (instruction->combine || instruction->out[1] || instruction->source.bits < 32) {
        return quick;
    }
    if (mode == MODE_EQ || mode == MODE_NE) {
        return of_kind(quick, is_64 ? Q_EQUAL_64 : Q_EQUAL, mode == MODE_NE ? INVERTED : 0);
    }
    if (mode == MODE_GT || mode == MODE_LE) {
        quick = (struct quick){.d = quick.d, .a = quick.b, .b = quick.a};
    }
    return of_kind(quick, is_64 ? Q_LESS_64 : Q_LESS,
                   instruction->source.is_signed |
                       (mode == MODE_GE || mode == MODE_LE ? INVERTED : 0));
}

static struct quick choose_conversion(const struct instruction *instruction, struct quick quick) {
    struct type to = instruction->type, from = instruction->source;
    if (instruction->wide_out) {
        if (to.bits != 64 || from.bits != 32) {
            return quick;
        }
        return of_kind(quick, from.is_signed ? Q_SIGN_EXTEND : Q_PACK, 0);
    }
    if (to.bits > from.bits && to.bits != 32 && from.is_signed && !to.is_signed) {
        /* This needs a sign extension and then a zero extension, so it has no quick form. */
        return quick;
    }
    struct type kept = to.bits <= from.bits ? to : from;
    return kept.bits == 32
               ? of_kind(quick, Q_MOV, 0)
               : of_kind(quick, kept.is_signed ? Q_SIGNED_FIELD : Q_FIELD, kept.bits << 8);
}

static struct quick choose_product(const struct instruction *instruction, struct quick quick) {
    struct type type = instruction->type;
    unsigned carries = instruction->flags & (CARRY_IN | CARRY_OUT);
    if (instruction->mode == MODE_LO && type.bits <= 32) {
        return of_kind(quick, Q_MAD_LO + carries, 0);
    }
    if (instruction->mode == MODE_LO) {
        return carries ? quick : of_kind(quick, Q_MAD_64, 0);
    }
    if (type.bits != 32) {
        return quick;
    }
    if (instruction->mode == MODE_WIDE) {
        return of_kind(quick, type.is_signed ? Q_MAD_WIDE_SIGNED : Q_MAD_WIDE, 0);
    }
    return type.is_signed ? quick : of_kind(quick, Q_MAD_HI + carries, 0);
}

/* An input's value if it is a constant, and otherwise UINT64_MAX. */
static uint64_t constant_input(const struct program *program, const uint32_t *constant_at_row,
                               uint32_t input) {
    uint32_t index = constant_at_row[input];
    return index ? program->constants[index - 1].value : input == ROW_NONE ? 0 : UINT64_MAX;
}

static struct quick choose_field(struct quick quick, unsigned kind, uint64_t start,
                                 uint64_t length) {
    bool fits = start < 32 && length && length <= 32 - start;
    return fits ? of_kind(quick, kind, (unsigned)(length << 8 | start)) : quick;
}

struct quick quick_choose(const struct program *program, const struct instruction *instruction,
                          const uint32_t *constant_at_row) {
    const uint32_t *in = instruction->in;
    struct quick quick = {.d = (uint16_t)instruction->out[0],
                          .a = (uint16_t)in[0],
                          .b = (uint16_t)in[1],
                          .c = (uint16_t)in[2]};
    uint64_t b = constant_input(program, constant_at_row, in[1]);
    uint64_t c = constant_input(program, constant_at_row, in[2]);
    uint64_t d = constant_input(program, constant_at_row, in[3]);
    bool is_32 = instruction->type.bits == 32, is_64 = instruction->type.bits == 64;
    bool is_signed = instruction->type.is_signed;
    unsigned carries = instruction->flags & (CARRY_IN | CARRY_OUT), kind = Q_SCALAR;
    if (instruction->flags & (SATURATE | CLAMP)) {
        return quick;
    }
    switch (instruction->opcode) {
    case OP_NOP:
        kind = Q_NOP;
        break;
    case OP_ADD:
        kind = !is_64 ? Q_ADD + carries : carries ? Q_SCALAR : Q_ADD_64;
        break;
    case OP_NEG:
        quick = (struct quick){.d = quick.d, .b = quick.a};
        __attribute__((fallthrough));
    case OP_SUB:
        kind = !is_64 ? Q_SUB + carries : carries ? Q_SCALAR : Q_SUB_64;
        break;
    case OP_MAD:
        return choose_product(instruction, quick);
    case OP_MOV:
        kind = is_64 ? Q_MOV_64 : Q_MOV;
        break;
    case OP_AND:
        kind = is_64 ? Q_AND_64 : Q_AND;
        break;
    case OP_OR:
        kind = is_64 ? Q_OR_64 : Q_OR;
        break;
    case OP_XOR:
        kind = is_64 ? Q_XOR_64 : Q_XOR;
        break;
    case OP_NOT:
        kind = is_64 ? Q_NOT_64 : Q_NOT;
        break;
    case OP_SELP:
        kind = is_64 ? Q_SELP_64 : Q_SELP;
        break;
    case OP_SHL:
        return is_64 ? (b < 64 ? of_kind(quick, Q_SHL_64, (unsigned)b) : quick)
                     : of_kind(quick, Q_SHL, 0);
    case OP_SHR:
        if (is_64 && !is_signed && b < 64) {
            return of_kind(quick, Q_SHR_64, (unsigned)b);
        }
        kind = !is_32 ? Q_SCALAR : is_signed ? Q_SHR_SIGNED : Q_SHR;
        break;
    case OP_SHF:
        kind = instruction->mode == MODE_LEFT ? Q_SHF_LEFT : Q_SHF_RIGHT;
        break;
    case OP_MIN:
        return is_32 ? of_kind(quick, Q_MIN, is_signed) : quick;
    case OP_MAX:
        return is_32 ? of_kind(quick, Q_MAX, is_signed) : quick;
    case OP_SET:
        return choose_comparison(instruction, quick);
    case OP_CVT:
        return choose_conversion(instruction, quick);
    case OP_BFE:
        return is_32 ? choose_field(quick, is_signed ? Q_SIGNED_FIELD : Q_FIELD, b, c) : quick;
    case OP_BFI:
        return is_32 ? choose_field(quick, Q_INSERT, c, d) : quick;
    case OP_PRMT:
        return instruction->mode || (c & 0x8888) ? quick : of_kind(quick, Q_PERMUTE, c & 0xffff);
    case OP_LOP3:
        return d < 256 ? of_kind(quick, Q_LOP3, (unsigned)d) : quick;
    case OP_PACK:
        kind = is_64 && instruction->elements == 2 ? Q_PACK : Q_SCALAR;
        break;
    case OP_UNPACK:
        return is_64 && instruction->elements == 2 ? of_kind(quick, Q_UNPACK, instruction->out[1])
                                                   : quick;
    default:
        break;
    }
    return of_kind(quick, kind, 0);
}

INLINED uint32_t select_bits(uint32_t mask, uint32_t ones, uint32_t zeros) {
    return zeros ^ (mask & (ones ^ zeros));
}

INLINED uint32_t all_if(bool condition) {
    return -(uint32_t)condition;
}

INLINED uint32_t high_product(uint32_t a, uint32_t b) {
    return (uint32_t)((uint64_t)a * b >> 32);
}

/* `enabled` is NULL, at compile time, where every lane may be written. */
INLINED void put(uint32_t *to, size_t lane, uint32_t value, const uint32_t *enabled) {
    to[lane] = enabled ? select_bits(enabled[lane], value, to[lane]) : value;
}

INLINED void add_chained(enum kind kind, unsigned carries, uint32_t *d, const uint32_t *a,
                         const uint32_t *b, const uint32_t *c, uint32_t *carry,
                         const uint32_t *enabled) {
    FOR_EVERY_LANE(i) {
        uint32_t x = kind == Q_MAD_LO   ? a[i] * b[i]
                     : kind == Q_MAD_HI ? high_product(a[i], b[i])
                                        : a[i];
        uint32_t y = kind == Q_ADD || kind == Q_SUB ? b[i] : c[i];
        uint32_t in = carries & CARRY_IN ? carry[i] & 1 : 0;
        uint32_t result = kind == Q_SUB ? x - y - in : x + y + in;
        uint32_t out =
            kind == Q_SUB ? select_bits(x ^ y, y, result) : select_bits(x ^ y, ~result, x);
        put(d, i, result, enabled);
        if (carries & CARRY_OUT) {
            put(carry, i, out >> 31, enabled);
        }
    }
}

#define CHAINED_CASE(kind, carries)                                                                \
    case (kind) + (carries):                                                                       \
        add_chained(kind, carries, d, a, b, c, rows[ROW_CARRY], enabled);                          \
        break;
#define CHAINED_CASES(kind)                                                                        \
    CHAINED_CASE(kind, 0) CHAINED_CASE(kind, 1) CHAINED_CASE(kind, 2) CHAINED_CASE(kind, 3)

#define SET(value)                                                                                 \
    FOR_EVERY_LANE(i) {                                                                            \
        put(d, i, value, enabled);                                                                 \
    }
/* `high` may use `low`. */
#define SET_TWO(second, low_value, high_value)                                                     \
    FOR_EVERY_LANE(i) {                                                                            \
        uint32_t low = (low_value), high = (high_value);                                           \
        put(d, i, low, enabled);                                                                   \
        put(second, i, high, enabled);                                                             \
    }
#define CASE(kind, value)                                                                          \
    case kind:                                                                                     \
        SET(value)                                                                                 \
        break;
#define CASE_64(kind, low_value, high_value)                                                       \
    case kind:                                                                                     \
        SET_TWO(d + LANES, low_value, high_value)                                                  \
        break;
#define HIGH(operand) (operand)[LANES + i]

/* Flipping the top bit turns a signed order into an unsigned one. */
#define ORDERED(value) ((value) ^ (extra << 31))
#define INVERSION all_if(extra &INVERTED)
#define START (extra & 0xff)
#define LENGTH (extra >> 8)
#define ENTRY(index) all_if(extra >> (index) & 1)
#define TABLE_ROW(index) select_bits(c[i], ENTRY((index) + 1), ENTRY(index))
#define TABLE_HALF(index) select_bits(b[i], TABLE_ROW((index) + 2), TABLE_ROW(index))

INLINED void permute(uint32_t *d, const uint32_t *a, const uint32_t *b, uint32_t selector,
                     const uint32_t *enabled) {
    const uint32_t *from[4];
    uint32_t shift[4];
    for (int k = 0; k < 4; k++) {
        from[k] = selector >> 4 * k & 4 ? b : a;
        shift[k] = 8 * (selector >> 4 * k & 3);
    }
    SET((from[0][i] >> shift[0] & 0xff) | (from[1][i] >> shift[1] & 0xff) << 8 |
        (from[2][i] >> shift[2] & 0xff) << 16 | from[3][i] >> shift[3] << 24)
}

INLINED void run(const struct program *program, size_t first, size_t count, row *rows,
                 uint32_t lanes, const uint32_t *enabled) {
    uint32_t *words = (uint32_t *)rows;
    for (const struct quick *op = program->quick + first, *end = op + count; op < end; op++) {
        uint32_t *d = words + (size_t)op->d * LANES, extra = op->extra;
        const uint32_t *a = words + (size_t)op->a * LANES, *b = words + (size_t)op->b * LANES,
                       *c = words + (size_t)op->c * LANES;
        /* clang-format off */
        switch (op->kind) {
        CHAINED_CASES(Q_ADD)
        CHAINED_CASES(Q_SUB)
        CHAINED_CASES(Q_MAD_LO)
        CHAINED_CASES(Q_MAD_HI)
        CASE_64(Q_MAD_WIDE, a[i] * b[i] + c[i], high_product(a[i], b[i]) + HIGH(c) + (low < c[i]))
        CASE_64(Q_MAD_WIDE_SIGNED, a[i] * b[i] + c[i],
                high_product(a[i], b[i]) - (all_if(a[i] >> 31) & b[i]) -
                    (all_if(b[i] >> 31) & a[i]) + HIGH(c) + (low < c[i]))
        CASE_64(Q_MAD_64, a[i] * b[i] + c[i],
                high_product(a[i], b[i]) + a[i] * HIGH(b) + HIGH(a) * b[i] + HIGH(c) + (low < c[i]))
        CASE_64(Q_ADD_64, a[i] + b[i], HIGH(a) + HIGH(b) + (low < a[i]))
        CASE_64(Q_SUB_64, a[i] - b[i], HIGH(a) - HIGH(b) - (a[i] < b[i]))
        CASE(Q_MOV, a[i])
        CASE(Q_AND, a[i] & b[i])
        CASE(Q_OR, a[i] | b[i])
        CASE(Q_XOR, a[i] ^ b[i])
        CASE(Q_NOT, ~a[i])
        CASE(Q_SELP, select_bits(c[i], a[i], b[i]))
        CASE_64(Q_MOV_64, a[i], HIGH(a))
        CASE_64(Q_AND_64, a[i] & b[i], HIGH(a) & HIGH(b))
        CASE_64(Q_OR_64, a[i] | b[i], HIGH(a) | HIGH(b))
        CASE_64(Q_XOR_64, a[i] ^ b[i], HIGH(a) ^ HIGH(b))
        CASE_64(Q_NOT_64, ~a[i], ~HIGH(a))
        CASE_64(Q_SELP_64, select_bits(c[i], a[i], b[i]), select_bits(c[i], HIGH(a), HIGH(b)))
        CASE(Q_SHL, a[i] << (b[i] & 31) & all_if(b[i] < 32))
        CASE(Q_SHR, a[i] >> (b[i] & 31) & all_if(b[i] < 32))
        CASE(Q_SHR_SIGNED, (uint32_t)((int32_t)a[i] >> (b[i] < 31 ? b[i] : 31)))
        CASE_64(Q_SHL_64, a[i] << (extra & 31) & all_if(extra < 32),
                select_bits(all_if(extra < 32), HIGH(a) << (extra & 31) | a[i] >> 1 >> (~extra & 31),
                            a[i] << (extra & 31)))
        CASE_64(Q_SHR_64,
                select_bits(all_if(extra < 32), a[i] >> (extra & 31) | HIGH(a) << 1 << (~extra & 31),
                            HIGH(a) >> (extra & 31)),
                HIGH(a) >> (extra & 31) & all_if(extra < 32))
        CASE(Q_SHF_LEFT, b[i] << (c[i] & 31) | a[i] >> 1 >> (~c[i] & 31))
        CASE(Q_SHF_RIGHT, a[i] >> (c[i] & 31) | b[i] << 1 << (~c[i] & 31))
        CASE(Q_MIN, select_bits(all_if(ORDERED(a[i]) < ORDERED(b[i])), a[i], b[i]))
        CASE(Q_MAX, select_bits(all_if(ORDERED(a[i]) < ORDERED(b[i])), b[i], a[i]))
        CASE(Q_EQUAL, all_if(a[i] == b[i]) ^ INVERSION)
        CASE(Q_LESS, all_if(ORDERED(a[i]) < ORDERED(b[i])) ^ INVERSION)
        CASE(Q_EQUAL_64, all_if(!((a[i] ^ b[i]) | (HIGH(a) ^ HIGH(b)))) ^ INVERSION)
        CASE(Q_LESS_64, select_bits(all_if(HIGH(a) == HIGH(b)), all_if(a[i] < b[i]),
                                    all_if(ORDERED(HIGH(a)) < ORDERED(HIGH(b)))) ^ INVERSION)
        CASE(Q_FIELD, a[i] << (32 - START - LENGTH) >> (32 - LENGTH))
        CASE(Q_SIGNED_FIELD, (uint32_t)((int32_t)(a[i] << (32 - START - LENGTH)) >> (32 - LENGTH)))
        CASE(Q_INSERT, select_bits(UINT32_MAX >> (32 - LENGTH) << START, a[i] << START, b[i]))
        CASE(Q_LOP3, select_bits(a[i], TABLE_HALF(4), TABLE_HALF(0)))
        CASE_64(Q_PACK, a[i], b[i])
        CASE_64(Q_SIGN_EXTEND, a[i], all_if(low >> 31))
        /* clang-format on */
        case Q_UNPACK:
            SET_TWO(rows[extra], a[i], HIGH(a))
            break;
        case Q_PERMUTE:
            permute(d, a, b, extra, enabled);
            break;
        case Q_NOP:
            break;
        default:
            scalar_execute(&program->code[op - program->quick], rows, lanes);
            break;
        }
    }
}

VECTORISED static void run_unmasked(const struct program *program, size_t first, size_t count,
                                    row *rows, uint32_t lanes) {
    run(program, first, count, rows, lanes, NULL);
}

VECTORISED static void run_masked(const struct program *program, size_t first, size_t count,
                                  row *rows, uint32_t lanes) {
    row enabled;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        enabled[lane] = all_if(lanes >> lane & 1);
    }
    run(program, first, count, rows, lanes, enabled);
}

void quick_run(const struct program *program, size_t first, size_t count, row *rows, uint32_t lanes,
               bool masked) {
    if (masked) {
        run_masked(program, first, count, rows, lanes);
    } else {
        run_unmasked(program, first, count, rows, lanes);
    }
}
