/* The instruction set's syntax. */
#include "gpu/sim/decoder.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Operands are a letter each:
 *   d  a result of the instruction's type     a  a source of its last type
 *   D  the same, twice as wide under .wide    A  a source like D
 *   r  a 32-bit result                        u  a 32-bit source
 *   q  a predicate result                     p  a predicate source, perhaps negated
 *   e  a result at least as wide as its type  f  such a source
 *   E  e, or a vector of them                 F  f, or a vector of them
 *   m  an address                             k  a member mask
 *   l  a label                                t  a source of the first type
 * `|` allows a second, predicate result, and whatever follows `?` may be left out. */
struct form {
    const char *name;
    uint8_t opcode, class;
    uint8_t types; /* how many the mnemonic names */
    uint8_t widths;
    const char *operands;
    const char *modes; /* one of these is required, unless the list starts with `?` */
    const char *options;
    uint16_t flags;
};

enum { PRED = 1, B8 = 8, B16 = 16, B32 = 32, B64 = 64, B32_64 = 96, B16_64 = 112, B8_64 = 120 };

#define COMPARISONS "eq ne lt le gt ge lo ls hi hs"
#define SPACES "global shared shared::cta local const param param::entry param::func"
#define ORDERING "weak volatile relaxed acquire release acq_rel sc cta cluster gpu sys gl"
#define CACHING                                                                                    \
    "nc ca cg cs lu cv wb wt L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last " \
    "L1::no_allocate L2::64B L2::128B L2::256B"
#define ACCESS "v2 v4 " SPACES " " ORDERING " " CACHING
#define ATOMIC "global shared shared::cta " ORDERING

static const struct form forms[] = {
    {"mov", OP_MOV, PTXSIM_MOVE, 1, PRED | B16_64, "da", "?", "", 0},
    {"add", OP_ADD, PTXSIM_ARITHMETIC, 1, B16_64, "daa", "?", "cc sat", 0},
    {"addc", OP_ADD, PTXSIM_ARITHMETIC, 1, B32_64, "daa", "?", "cc", CARRY_IN},
    {"sub", OP_SUB, PTXSIM_ARITHMETIC, 1, B16_64, "daa", "?", "cc sat", 0},
    {"subc", OP_SUB, PTXSIM_ARITHMETIC, 1, B32_64, "daa", "?", "cc", CARRY_IN},
    {"mul", OP_MAD, PTXSIM_MULTIPLY, 1, B16_64, "Daa", "lo hi wide", "", 0},
    {"mad", OP_MAD, PTXSIM_MULTIPLY, 1, B16_64, "DaaA", "lo hi wide", "cc sat", 0},
    {"madc", OP_MAD, PTXSIM_MULTIPLY, 1, B32_64, "daaa", "lo hi", "cc", CARRY_IN},
    {"and", OP_AND, PTXSIM_LOGIC, 1, PRED | B16_64, "daa", "?", "", 0},
    {"or", OP_OR, PTXSIM_LOGIC, 1, PRED | B16_64, "daa", "?", "", 0},
    {"xor", OP_XOR, PTXSIM_LOGIC, 1, PRED | B16_64, "daa", "?", "", 0},
    {"not", OP_NOT, PTXSIM_LOGIC, 1, PRED | B16_64, "da", "?", "", 0},
    {"shl", OP_SHL, PTXSIM_LOGIC, 1, B16_64, "dau", "?", "", 0},
    {"shr", OP_SHR, PTXSIM_LOGIC, 1, B16_64, "dau", "?", "", 0},
    {"shf", OP_SHF, PTXSIM_LOGIC, 1, B32, "daau", "l r", "clamp wrap", 0},
    {"ld", OP_LD, PTXSIM_MEMORY, 1, B8_64, "Em", "?", ACCESS, 0},
    {"ldu", OP_LD, PTXSIM_MEMORY, 1, B8_64, "Em", "?", "v2 v4 global", 0},
    {"st", OP_ST, PTXSIM_MEMORY, 1, B8_64, "mF", "?", ACCESS, 0},
    {"atom", OP_ATOM, PTXSIM_MEMORY, 1, B16_64, "dma?a", "add min max inc dec exch cas and or xor",
     ATOMIC, POLLS},
    {"red", OP_ATOM, PTXSIM_MEMORY, 1, B32_64, "ma", "add min max inc dec and or xor", ATOMIC, 0},
    {"setp", OP_SET, PTXSIM_COMPARE, 1, B16_64, "q|aa?p", COMPARISONS, "and or xor", 0},
    {"set", OP_SET, PTXSIM_COMPARE, 2, B16_64, "raa?p", COMPARISONS, "and or xor", 0},
    {"selp", OP_SELP, PTXSIM_COMPARE, 1, B16_64, "daap", "?", "", 0},
    {"slct", OP_SLCT, PTXSIM_COMPARE, 2, B16_64, "dttu", "?", "", 0},
    {"cvt", OP_CVT, PTXSIM_MOVE, 2, B8_64, "ef", "?", "sat", 0},
    {"cvta", OP_ADD, PTXSIM_MOVE, 1, B64, "da", "?", "to " SPACES, 0},
    {"isspacep", OP_ISSPACEP, PTXSIM_COMPARE, 0, 0, "qf", "?", SPACES, 0},
    {"prmt", OP_PRMT, PTXSIM_LOGIC, 1, B32, "daaa", "? f4e b4e rc8 ecl ecr rc16", "", 0},
    {"lop3", OP_LOP3, PTXSIM_LOGIC, 1, B32, "daaau", "?", "", 0},
    {"bfe", OP_BFE, PTXSIM_LOGIC, 1, B32_64, "dauu", "?", "", 0},
    {"bfi", OP_BFI, PTXSIM_LOGIC, 1, B32_64, "daauu", "?", "", 0},
    {"bfind", OP_BFIND, PTXSIM_LOGIC, 1, B32_64, "ra", "?", "shiftamt", 0},
    {"brev", OP_BREV, PTXSIM_LOGIC, 1, B32_64, "da", "?", "", 0},
    {"bmsk", OP_BMSK, PTXSIM_LOGIC, 1, B32, "daa", "?", "clamp wrap", 0},
    {"szext", OP_SZEXT, PTXSIM_LOGIC, 1, B32, "daa", "?", "clamp wrap", 0},
    {"fns", OP_FNS, PTXSIM_LOGIC, 1, B32, "daaa", "?", "", 0},
    {"popc", OP_POPC, PTXSIM_LOGIC, 1, B32_64, "ra", "?", "", 0},
    {"clz", OP_CLZ, PTXSIM_LOGIC, 1, B32_64, "ra", "?", "", 0},
    {"cnot", OP_CNOT, PTXSIM_LOGIC, 1, B16_64, "da", "?", "", 0},
    {"abs", OP_ABS, PTXSIM_ARITHMETIC, 1, B16_64, "da", "?", "", 0},
    {"neg", OP_NEG, PTXSIM_ARITHMETIC, 1, B16_64, "da", "?", "", 0},
    {"min", OP_MIN, PTXSIM_ARITHMETIC, 1, B16_64, "daa", "?", "", 0},
    {"max", OP_MAX, PTXSIM_ARITHMETIC, 1, B16_64, "daa", "?", "", 0},
    {"sad", OP_SAD, PTXSIM_ARITHMETIC, 1, B16_64, "daaa", "?", "", 0},
    {"div", OP_DIV, PTXSIM_MULTIPLY, 1, B16_64, "daa", "?", "", 0},
    {"rem", OP_REM, PTXSIM_MULTIPLY, 1, B16_64, "daa", "?", "", 0},
    {"mul24", OP_MAD24, PTXSIM_MULTIPLY, 1, B32, "daa", "lo hi", "", 0},
    {"mad24", OP_MAD24, PTXSIM_MULTIPLY, 1, B32, "daaa", "lo hi", "sat", 0},
    {"dp4a", OP_DP4A, PTXSIM_MULTIPLY, 2, B32, "daaa", "?", "", 0},
    {"dp2a", OP_DP2A, PTXSIM_MULTIPLY, 2, B32, "daaa", "lo hi", "", 0},
    {"shfl.sync", OP_SHFL, PTXSIM_WARP, 1, B32, "d|auuk", "up down bfly idx", "", 0},
    {"vote.sync", OP_VOTE, PTXSIM_WARP, 1, PRED | B32, "dpk", "all any uni ballot", "", 0},
    {"match", OP_MATCH, PTXSIM_WARP, 1, B32_64, "r|ak", "all any", "sync", 0},
    {"redux.sync", OP_REDUX, PTXSIM_WARP, 1, B32, "dak", "add min max and or xor", "", 0},
    {"activemask", OP_ACTIVEMASK, PTXSIM_WARP, 1, B32, "d", "?", "", 0},
    {"bra", OP_BRA, PTXSIM_CONTROL, 0, 0, "l", "?", "uni", 0},
    {"brx.idx", OP_BRX, PTXSIM_CONTROL, 0, 0, "ul", "?", "uni", 0},
    {"bar.warp.sync", OP_WARP_SYNC, PTXSIM_CONTROL, 0, 0, "k", "?", "", 0},
    {"bar.red", OP_BAR, PTXSIM_CONTROL, 1, PRED | B32, "dup", "popc and or", "", ALIGNED},
    {"barrier.red", OP_BAR, PTXSIM_CONTROL, 1, PRED | B32, "dup", "popc and or", "aligned", 0},
    {"bar", OP_BAR, PTXSIM_CONTROL, 0, 0, "u?u", "?", "cta sync arrive", ALIGNED},
    {"barrier", OP_BAR, PTXSIM_CONTROL, 0, 0, "u?u", "?", "cta sync arrive aligned", 0},
    {"exit", OP_EXIT, PTXSIM_CONTROL, 0, 0, "", "?", "", 0},
    {"trap", OP_TRAP, PTXSIM_CONTROL, 0, 0, "", "?", "", 0},
    /* Threads run one after another, so every write is visible at once. */
    {"membar", OP_NOP, PTXSIM_CONTROL, 0, 0, "", "?", ORDERING, 0},
    {"fence", OP_NOP, PTXSIM_CONTROL, 0, 0, "", "?", ORDERING, 0},
    {"nanosleep", OP_NOP, PTXSIM_CONTROL, 1, B32, "a", "?", "", 0},
    {"prefetch", OP_NOP, PTXSIM_MEMORY, 0, 0, "m", "?", "global local L1 L2", 0},
};

struct meaning {
    const char *name;
    uint16_t value;
};

static const struct meaning modes[] = {
    {"lo", MODE_LO},     {"hi", MODE_HI},         {"wide", MODE_WIDE}, {"l", MODE_LEFT},
    {"r", MODE_RIGHT},   {"eq", MODE_EQ},         {"ne", MODE_NE},     {"lt", MODE_LT},
    {"le", MODE_LE},     {"gt", MODE_GT},         {"ge", MODE_GE},     {"ls", MODE_LE},
    {"hs", MODE_GE},     {"f4e", MODE_F4E},       {"b4e", MODE_B4E},   {"rc8", MODE_RC8},
    {"ecl", MODE_ECL},   {"ecr", MODE_ECR},       {"rc16", MODE_RC16}, {"up", MODE_UP},
    {"down", MODE_DOWN}, {"bfly", MODE_BFLY},     {"idx", MODE_IDX},   {"all", MODE_ALL},
    {"any", MODE_ANY},   {"uni", MODE_UNI},       {"add", MODE_ADD},   {"min", MODE_MIN},
    {"max", MODE_MAX},   {"inc", MODE_INC},       {"dec", MODE_DEC},   {"exch", MODE_EXCH},
    {"cas", MODE_CAS},   {"popc", MODE_POPC},     {"and", MODE_AND},   {"or", MODE_OR},
    {"xor", MODE_XOR},   {"ballot", MODE_BALLOT}, {NULL, MODE_NONE},
};

static const struct meaning spaces[] = {
    {"global", SPACE_GLOBAL},      {"shared", SPACE_SHARED},     {"shared::cta", SPACE_SHARED},
    {"local", SPACE_LOCAL},        {"const", SPACE_CONST},       {"param", SPACE_PARAM},
    {"param::entry", SPACE_PARAM}, {"param::func", SPACE_PARAM}, {NULL, SPACE_GENERIC},
};

static const struct meaning flags[] = {
    {"cc", CARRY_OUT},    {"sat", SATURATE},       {"clamp", CLAMP},   {"shiftamt", SHIFT_AMOUNT},
    {"volatile", POLLS},  {"relaxed", POLLS},      {"acquire", POLLS}, {"release", POLLS},
    {"aligned", ALIGNED}, {"arrive", ARRIVE_ONLY}, {NULL, 0},
};

static uint16_t meaning_of(const struct meaning *table, struct text word) {
    while (table->name && !text_is(word, table->name)) {
        table++;
    }
    return table->value;
}

static bool is_listed(const char *list, struct text word) {
    while (*list) {
        size_t length = strcspn(list, " ");
        if (text_equal(word, (struct text){list, (int)length})) {
            return true;
        }
        list += length + (list[length] == ' ');
    }
    return false;
}

static const struct form *find_form(struct text mnemonic) {
    for (const struct form *form = forms; form < forms + COUNT(forms); form++) {
        if (form->name[0] != mnemonic.start[0]) {
            continue;
        }
        int length = (int)strlen(form->name);
        if (length <= mnemonic.length && !memcmp(form->name, mnemonic.start, (size_t)length) &&
            (length == mnemonic.length || mnemonic.start[length] == '.')) {
            return form;
        }
    }
    return NULL;
}

static void apply_option(struct instruction *instruction, struct text word) {
    instruction->flags |= meaning_of(flags, word);
    if (meaning_of(spaces, word)) {
        instruction->space = (uint8_t)meaning_of(spaces, word);
    } else if (word.length == 2 && word.start[0] == 'v') {
        instruction->elements = (uint8_t)(word.start[1] - '0');
    } else if (instruction->opcode == OP_SET) {
        instruction->combine = (uint8_t)meaning_of(modes, word);
    } else if (text_is(word, "to")) {
        instruction->opcode = OP_SUB;
    }
}

static bool is_consistent(const struct instruction *instruction, bool is_float) {
    enum opcode opcode = instruction->opcode;
    struct type type = instruction->type;
    bool only_moves = opcode == OP_MOV || opcode == OP_LD || opcode == OP_ST || opcode == OP_SELP;
    bool is_wide = instruction->mode == MODE_WIDE;
    if ((is_float && !only_moves) || (is_wide && type.bits == 64) ||
        type.bits * instruction->elements > 128) {
        return false;
    }
    if (instruction->flags & CARRY_OUT) {
        return type.bits >= 32 && !is_wide && !(instruction->flags & SATURATE);
    }
    if ((instruction->flags & SATURATE) && opcode != OP_CVT) {
        return type.bits == 32 && type.is_signed && !is_wide && instruction->mode != MODE_LO;
    }
    return true;
}

static bool read_modifiers(const struct form *form, struct text mnemonic,
                           struct instruction *instruction) {
    const char *end = mnemonic.start + mnemonic.length;
    unsigned types = 0;
    bool is_float = false;
    for (const char *dot = mnemonic.start + strlen(form->name); dot < end;) {
        const char *next = memchr(dot + 1, '.', (size_t)(end - dot - 1));
        struct text word = {dot + 1, (int)((next ? next : end) - dot - 1)};
        dot = word.start + word.length;
        if (type_named(word, &instruction->source, &is_float)) {
            if (!(instruction->source.bits & form->widths)) {
                return false;
            }
            if (!types++) {
                instruction->type = instruction->source;
            }
        } else if (!instruction->mode && is_listed(form->modes, word)) {
            instruction->mode = (uint8_t)meaning_of(modes, word);
        } else if (is_listed(form->options, word)) {
            apply_option(instruction, word);
        } else {
            return false;
        }
    }
    return types == form->types && (instruction->mode || form->modes[0] == '?') &&
           is_consistent(instruction, is_float);
}

struct reading {
    struct decoder *decoder;
    struct instruction *instruction;
    unsigned outputs, inputs;
};

static void check_width(const struct reading *reading, struct operand operand, unsigned bits,
                        bool may_be_wider) {
    /* A special register may also be read as 16 bits. */
    may_be_wider |= operand.row < FIXED_ROWS && bits > 1;
    if (operand.bits && operand.bits != bits && !(may_be_wider && operand.bits > bits)) {
        lex_fail(&reading->decoder->lexer, "a register of %u bits stands where %u are needed",
                 operand.bits, bits);
    }
}

static void read_output(struct reading *reading, unsigned bits, bool may_be_wider) {
    struct operand operand = decode_destination(reading->decoder);
    check_width(reading, operand, bits, may_be_wider);
    reading->instruction->wide_out |= (operand.bits == 64 || bits == 64) << reading->outputs;
    reading->instruction->out[reading->outputs++] = operand.row;
}

static void read_input(struct reading *reading, unsigned bits, bool may_be_wider) {
    struct operand operand = decode_source(reading->decoder);
    check_width(reading, operand, bits, may_be_wider);
    if (bits == 1 && !operand.bits && operand.row) {
        operand.row = decoder_constant(reading->decoder, UINT32_MAX);
    }
    reading->instruction->wide_in |= (bits == 64) << reading->inputs;
    reading->instruction->in[reading->inputs++] = operand.row;
}

typedef void operand_reader(struct reading *reading, unsigned bits, bool may_be_wider);

static void read_vector(struct reading *reading, operand_reader *read, unsigned bits,
                        bool may_be_wider) {
    struct lexer *lexer = &reading->decoder->lexer;
    unsigned elements = reading->instruction->elements;
    bool braced = elements > 1 || text_is(lexer->token, "{");
    for (unsigned i = 0; i < elements; i++) {
        if (braced) {
            lex_expect(lexer, i ? "," : "{");
        }
        read(reading, bits, may_be_wider);
    }
    if (braced) {
        lex_expect(lexer, "}");
    }
}

static unsigned count_until(struct lexer ahead, const char *end) {
    unsigned count = 1;
    for (; ahead.kind != TOKEN_END && !text_is(ahead.token, end); lex_next(&ahead)) {
        count += text_is(ahead.token, ",");
    }
    return count;
}

/* mov's `{a, b}`, on either side. */
static void read_parts(struct reading *reading, operand_reader *read, enum opcode opcode) {
    struct instruction *instruction = reading->instruction;
    unsigned parts = count_until(reading->decoder->lexer, "}");
    if (instruction->opcode != OP_MOV || (parts != 2 && parts != 4) ||
        instruction->type.bits / parts < 8) {
        lex_fail(&reading->decoder->lexer, "this vector does not suit the instruction");
    }
    instruction->opcode = opcode;
    instruction->elements = (uint8_t)parts;
    read_vector(reading, read, instruction->type.bits / parts, false);
}

static void read_operand(struct reading *reading, char letter) {
    struct decoder *decoder = reading->decoder;
    struct instruction *instruction = reading->instruction;
    unsigned bits = instruction->type.bits, source_bits = instruction->source.bits;
    unsigned product_bits = instruction->mode == MODE_WIDE ? 2 * bits : bits;
    if (text_is(decoder->lexer.token, "{") && (letter == 'd' || letter == 'a')) {
        read_parts(reading, letter == 'd' ? read_output : read_input,
                   letter == 'd' ? OP_UNPACK : OP_PACK);
        return;
    }
    switch (letter) {
    case 'd':
    case 'D':
    case 'e':
        read_output(reading, product_bits, letter == 'e');
        break;
    case 'r':
    case 'q':
        read_output(reading, letter == 'r' ? 32 : 1, false);
        break;
    case 'a':
    case 'f':
        read_input(reading, source_bits, letter == 'f');
        break;
    case 'A':
    case 't':
        read_input(reading, product_bits, false);
        break;
    case 'k':
    case 'u':
        reading->inputs = letter == 'k' ? MEMBER_MASK : reading->inputs;
        read_input(reading, 32, false);
        break;
    case 'p':
        if (instruction->opcode != OP_SELP && lex_accept(&decoder->lexer, "!")) {
            instruction->flags |= NEGATED_INPUT;
        }
        reading->inputs = 2;
        read_input(reading, 1, false);
        break;
    case 'E':
    case 'F':
        read_vector(reading, letter == 'E' ? read_output : read_input, bits, true);
        break;
    case 'm':
        decode_address(decoder, instruction);
        reading->inputs = 1;
        break;
    default:
        decoder_use_label(decoder, lex_word(&decoder->lexer), false);
        break;
    }
}

static void read_operands(struct reading *reading, const char *letters) {
    struct lexer *lexer = &reading->decoder->lexer;
    for (const char *letter = letters; *letter; letter++) {
        if (*letter == '|') {
            if (lex_accept(lexer, "|")) {
                read_output(reading, 1, false);
            }
        } else if (*letter == '?') {
            if (text_is(lexer->token, ";")) {
                return;
            }
        } else {
            if (letter != letters) {
                lex_expect(lexer, ",");
            }
            read_operand(reading, *letter);
        }
    }
}

/* The manual has one flag for carry and borrow, but GPUs keep the borrow inverted. Code that mixes
 * the two would work by the manual and fail on hardware. */
static void track_carry(struct decoder *decoder, const struct instruction *instruction) {
    unsigned kind = instruction->opcode == OP_SUB ? CARRY_OF_DIFFERENCE : CARRY_OF_SUM;
    if ((instruction->flags & CARRY_IN) && decoder->carry && decoder->carry != kind) {
        lex_fail(&decoder->lexer, "a carry chain mixes sums with differences, where a GPU inverts "
                                  "the flag");
    }
    if (instruction->flags & CARRY_OUT) {
        decoder->carry = kind;
    }
}

static uint64_t window_of(enum space space) {
    return space == SPACE_SHARED  ? WINDOW(SHARED_REGION)
           : space == SPACE_LOCAL ? WINDOW(LOCAL_REGION)
           : space == SPACE_PARAM ? WINDOW(PARAMETER_REGION)
                                  : 0;
}

void decode_instruction(struct decoder *decoder, struct text mnemonic,
                        struct instruction *instruction) {
    const struct form *form = find_form(mnemonic);
    if (form) {
        instruction->opcode = form->opcode;
        instruction->class = form->class;
        instruction->flags |= form->flags;
        instruction->elements = 1;
        instruction->type = instruction->source = (struct type){.bits = 64};
    }
    if (!form || !read_modifiers(form, mnemonic, instruction)) {
        sim_fail(decoder->fault, SIM_BAD_PTX, "PTX line %u: unknown instruction `%.*s`",
                 instruction->line, TEXT(mnemonic));
    }
    const char *operands = form->operands;
    if (form->opcode == OP_BAR && instruction->mode && count_until(decoder->lexer, ";") == 4) {
        operands = "duup";
    } else if (form->opcode == OP_ATOM && operands[0] == 'd') {
        operands = instruction->mode == MODE_CAS ? "dmaa" : "dma";
    } else if (form->opcode == OP_SET &&
               (instruction->mode == MODE_LO || instruction->mode == MODE_HI)) {
        instruction->mode = instruction->mode == MODE_LO ? MODE_LT : MODE_GT;
    }
    read_operands(&(struct reading){.decoder = decoder, .instruction = instruction}, operands);
    track_carry(decoder, instruction);
    if (form->opcode == OP_ADD && form->class == PTXSIM_MOVE) { /* cvta */
        instruction->in[1] = decoder_constant(decoder, window_of(instruction->space));
        instruction->wide_in |= 2;
    }
    if (instruction->opcode == OP_ST &&
        (instruction->space == SPACE_CONST || instruction->space == SPACE_PARAM)) {
        lex_fail(&decoder->lexer, "this state space cannot be written");
    }
}
