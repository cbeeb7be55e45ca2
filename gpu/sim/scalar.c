#include "gpu/sim/scalar.h"

#include "gpu/sim/memory.h"

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

static uint64_t low_bits(uint64_t value, uint64_t count) {
    return count >= 64 ? value : value & ((UINT64_C(1) << count) - 1);
}

static int128 value_of(uint64_t bits, struct type type) {
    bits = extend(bits, type);
    return type.is_signed ? (int128)(int64_t)bits : (int128)bits;
}

static uint64_t saturate(int128 value, struct type type) {
    int128 most = ((int128)1 << (type.bits - type.is_signed)) - 1;
    int128 least = type.is_signed ? -most - 1 : 0;
    return (uint64_t)(value > most ? most : value < least ? least : value);
}

static bool compare(enum mode mode, int128 a, int128 b) {
    return mode == MODE_EQ   ? a == b
           : mode == MODE_NE ? a != b
           : mode == MODE_LT ? a < b
           : mode == MODE_LE ? a <= b
           : mode == MODE_GT ? a > b
                             : a >= b;
}

uint64_t scalar_combine(enum mode mode, struct type type, uint64_t a, uint64_t b, uint64_t c) {
    int128 x = value_of(a, type), y = value_of(b, type);
    switch (mode) {
    case MODE_ADD:
        return a + b;
    case MODE_MIN:
        return x < y ? a : b;
    case MODE_MAX:
        return x > y ? a : b;
    case MODE_INC:
        return x >= y ? 0 : a + 1;
    case MODE_DEC:
        return x == 0 || x > y ? b : a - 1;
    case MODE_EXCH:
        return b;
    case MODE_CAS:
        return x == y ? c : a;
    case MODE_AND:
        return a & b;
    case MODE_OR:
        return a | b;
    case MODE_XOR:
        return a ^ b;
    default:
        return a;
    }
}

/* a + b or a - b, with the carry and saturation that the instruction asks for. */
static uint64_t accumulate(const struct instruction *instruction, uint64_t a, uint64_t b,
                           uint32_t *carry) {
    struct type type = instruction->type;
    int sign = instruction->opcode == OP_SUB ? -1 : 1;
    if (instruction->flags & SATURATE) {
        return saturate(value_of(a, type) + sign * value_of(b, type), type);
    }
    int128 carry_in = instruction->flags & CARRY_IN ? *carry & 1 : 0;
    int128 sum = low_bits(a, type.bits) + sign * (low_bits(b, type.bits) + carry_in);
    if (instruction->flags & CARRY_OUT) {
        *carry = (uint32_t)(sum >> type.bits) & 1;
    }
    return (uint64_t)sum;
}

static uint64_t multiply_add(const struct instruction *instruction, const uint64_t *in,
                             uint32_t *carry) {
    struct type type = instruction->type;
    unsigned high_shift = type.bits;
    if (instruction->opcode == OP_MAD24) {
        type.bits = 24;
        high_shift = 16;
    }
    uint128 product = (uint128)value_of(in[0], type) * (uint128)value_of(in[1], type);
    if (instruction->mode == MODE_WIDE) {
        return (uint64_t)product + in[2];
    }
    product >>= instruction->mode == MODE_HI ? high_shift : 0;
    return accumulate(instruction, (uint64_t)product, in[2], carry);
}

static uint64_t dot_product(const struct instruction *instruction, const uint64_t *in) {
    unsigned terms = instruction->opcode == OP_DP4A ? 4 : 2;
    struct type left = {(uint8_t)(32 / terms), instruction->type.is_signed};
    struct type right = {8, instruction->source.is_signed};
    uint64_t sum = in[2], bytes = in[1] >> (instruction->mode == MODE_HI ? 16 : 0);
    for (unsigned i = 0; i < terms; i++) {
        sum += extend(in[0] >> i * left.bits, left) * extend(bytes >> 8 * i, right);
    }
    return sum;
}

static uint64_t permute(enum mode mode, uint64_t bytes, uint64_t control) {
    /* The selectors that each mode's two control bits stand for. */
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
    };
    uint64_t selector = mode ? selectors[mode - MODE_F4E][control & 3] : control, result = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t extract_field(struct type type, uint64_t value, uint64_t start, uint64_t length) {
    if (!length) {
        return 0;
    }
    int128 shifted = value_of(value, type) >> (start > 64 ? 64 : start);
    type.bits = (uint8_t)(length > 64 ? 64 : length);
    return extend((uint64_t)shifted, type);
}

static uint64_t insert_field(uint64_t field, uint64_t base, uint64_t start, uint64_t length) {
    if (start >= 64) {
        return base;
    }
    uint64_t mask = low_bits(UINT64_MAX, length) << start;
    return (base & ~mask) | (field << start & mask);
}

static uint64_t find_nth_set(uint32_t mask, uint32_t base, int32_t offset) {
    int step = offset < 0 ? -1 : 1;
    int64_t remaining = (int64_t)offset * step;
    if (!offset) {
        return base < 32 && (mask >> base & 1) ? base : UINT32_MAX;
    }
    for (int64_t position = base; position >= 0 && position < 32; position += step) {
        if ((mask >> position & 1) && !--remaining) {
            return (uint64_t)position;
        }
    }
    return UINT32_MAX;
}

static uint64_t truth_table(const uint64_t *in) {
    uint64_t result = 0;
    for (unsigned i = 0; i < 8; i++) {
        if (in[3] >> i & 1) {
            result |=
                (i & 4 ? in[0] : ~in[0]) & (i & 2 ? in[1] : ~in[1]) & (i & 1 ? in[2] : ~in[2]);
        }
    }
    return result;
}

static unsigned bit_length(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* An amount under .clamp or .wrap. */
static unsigned limited(const struct instruction *instruction, uint64_t amount) {
    return (unsigned)(instruction->flags & CLAMP ? (amount > 32 ? 32 : amount) : amount & 31);
}

static uint64_t evaluate_bits(const struct instruction *instruction, const uint64_t *in) {
    struct type type = instruction->type;
    uint64_t a = low_bits(in[0], type.bits), b = in[1], result = 0;
    switch (instruction->opcode) {
    case OP_AND:
        return in[0] & b;
    case OP_OR:
        return in[0] | b;
    case OP_XOR:
        return in[0] ^ b;
    case OP_NOT:
        return ~in[0];
    case OP_CNOT:
        return !a;
    case OP_LOP3:
        return truth_table(in);
    case OP_SHL:
        return b >= 64 ? 0 : a << b;
    case OP_SHR:
        return (uint64_t)(value_of(a, type) >> (b > 64 ? 64 : b));
    case OP_SHF:
        return instruction->mode == MODE_LEFT ? (b << 32 | a) << limited(instruction, in[2]) >> 32
                                              : (b << 32 | a) >> limited(instruction, in[2]);
    case OP_POPC:
        return (uint64_t)__builtin_popcountll(a);
    case OP_CLZ:
        return type.bits - bit_length(a);
    case OP_BFIND:
        result = bit_length(value_of(a, type) < 0 ? ~extend(a, type) : a);
        return result && (instruction->flags & SHIFT_AMOUNT) ? type.bits - result : result - 1;
    case OP_BREV:
        for (unsigned i = 0; i < type.bits; i++) {
            result = result << 1 | (a >> i & 1);
        }
        return result;
    case OP_BFE:
        return extract_field(type, a, b & 0xff, in[2] & 0xff);
    case OP_BFI:
        return insert_field(a, b, in[2] & 0xff, in[3] & 0xff);
    case OP_BMSK:
        return insert_field(UINT64_MAX, 0, limited(instruction, a), limited(instruction, b));
    case OP_SZEXT:
        return extract_field(type, a, 0, limited(instruction, b));
    case OP_FNS:
        return find_nth_set((uint32_t)a, (uint32_t)b, (int32_t)in[2]);
    case OP_PRMT:
        return permute(instruction->mode, b << 32 | a, in[2]);
    default:
        return 0;
    }
}

static bool is_in_space(enum space space, uint64_t address) {
    uint64_t region = address >> REGION_SHIFT;
    return space == SPACE_SHARED  ? region == SHARED_REGION
           : space == SPACE_LOCAL ? region == LOCAL_REGION
           : space == SPACE_PARAM ? region == PARAMETER_REGION
                                  : region >= FIRST_ALLOCATED_REGION;
}

static uint64_t predicate_result(const struct instruction *instruction, bool value,
                                 uint64_t other) {
    other = instruction->flags & NEGATED_INPUT ? ~other : other;
    return scalar_combine(instruction->combine, instruction->type, -(uint64_t)value, other, 0);
}

static void evaluate(const struct instruction *instruction, const uint64_t *in, uint64_t *out,
                     uint32_t *carry) {
    struct type type = instruction->type;
    int128 a = value_of(in[0], instruction->source), b = value_of(in[1], instruction->source);
    unsigned part = instruction->elements > 1 ? type.bits / instruction->elements : 0;
    switch (instruction->opcode) {
    case OP_ADD:
    case OP_SUB:
        out[0] = accumulate(instruction, in[0], in[1], carry);
        break;
    case OP_MAD:
    case OP_MAD24:
        out[0] = multiply_add(instruction, in, carry);
        break;
    case OP_DIV: /* The manual leaves division by zero unspecified. */
        out[0] = b ? (uint64_t)(a / b) : UINT64_MAX;
        break;
    case OP_REM:
        out[0] = b ? (uint64_t)(a % b) : UINT64_MAX;
        break;
    case OP_ABS:
        out[0] = (uint64_t)(a < 0 ? -a : a);
        break;
    case OP_NEG:
        out[0] = (uint64_t)-a;
        break;
    case OP_MIN:
        out[0] = (uint64_t)(a < b ? a : b);
        break;
    case OP_MAX:
        out[0] = (uint64_t)(a > b ? a : b);
        break;
    case OP_SAD:
        out[0] = in[2] + (uint64_t)(a < b ? b - a : a - b);
        break;
    case OP_DP4A:
    case OP_DP2A:
        out[0] = dot_product(instruction, in);
        break;
    case OP_SET:
        out[0] = predicate_result(instruction, compare(instruction->mode, a, b), in[2]);
        out[1] = predicate_result(instruction, !compare(instruction->mode, a, b), in[2]);
        break;
    case OP_SELP:
        out[0] = in[2] ? in[0] : in[1];
        break;
    case OP_SLCT:
        out[0] = (int32_t)in[2] >= 0 ? in[0] : in[1];
        break;
    case OP_MOV:
        out[0] = in[0];
        break;
    case OP_PACK:
        for (unsigned i = 0; i < instruction->elements; i++) {
            out[0] = insert_field(in[i], out[0], (uint64_t)i * part, part);
        }
        break;
    case OP_UNPACK:
        for (unsigned i = 0; i < instruction->elements; i++) {
            out[i] = extract_field(type, in[0], (uint64_t)i * part, part);
        }
        break;
    case OP_CVT:
        out[0] = extend(instruction->flags & SATURATE ? saturate(a, type) : (uint64_t)a, type);
        break;
    case OP_ISSPACEP:
        out[0] = -(uint64_t)is_in_space(instruction->space, in[0]);
        break;
    default:
        out[0] = evaluate_bits(instruction, in);
        break;
    }
}

void scalar_execute(const struct instruction *instruction, row *rows, uint32_t lanes) {
    FOR_LANES_IN(lane, lanes) {
        uint64_t in[MAX_INPUTS], out[MAX_OUTPUTS] = {0};
        for (unsigned i = 0; i < MAX_INPUTS; i++) {
            in[i] = read_input(instruction, rows, i, lane);
        }
        evaluate(instruction, in, out, &rows[ROW_CARRY][lane]);
        for (unsigned i = 0; i < MAX_OUTPUTS; i++) {
            write_output(instruction, rows, i, lane, out[i]);
        }
    }
}
