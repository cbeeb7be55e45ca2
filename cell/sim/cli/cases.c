/* A case is a line: mnemonic name=hex ... -> result. docs/spusim.md has the names. */
#include <stdlib.h>
#include <string.h>

#include "cell/sim/cli/cli.h"
#include "cell/sim/decode.h"
#include "harness/util/file.h"
#include "harness/util/terminal.h"
#include "harness/util/text.h"

#define BLANKS " \t"
#define HEX_DIGITS "0123456789abcdefABCDEF"

enum { RT, RA, RB, RC, I7, I10, I16, I18, OPERANDS, FIRST_REGISTER = 10 };

static const struct {
    const char *name;
    const char *letters; /* any of which, in a definition's operands, means that it is taken */
    unsigned shift, bits;
} operands[OPERANDS] = {
    [RT] = {"rt", "u", 0, 7},     [RA] = {"ra", "a", 7, 7},    [RB] = {"rb", "b", 14, 7},
    [RC] = {"rc", "c", 0, 7},     [I7] = {"i7", "7", 14, 7},   [I10] = {"i10", "why", 14, 10},
    [I16] = {"i16", "ix", 7, 16}, [I18] = {"i18", "X", 7, 18},
};

struct test_case {
    const struct definition *definition;
    uint32_t word;
    bool given[OPERANDS];
    uint8_t registers[RC + 1][16];
    uint8_t expected[16];
};

static bool parse_quadword(const char *text, uint8_t value[16]) {
    if (!text || strlen(text) != 32 || strspn(text, HEX_DIGITS) != 32) {
        return false;
    }
    for (int i = 0; i < 16; i++) {
        value[i] = strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    }
    return true;
}

static const struct definition *find_definition(const char *name) {
    for (int i = 0; i < MNEMONICS; i++) {
        const struct definition *definition = &spusim_definitions[i];
        if (strcmp(definition->name, name) == 0 && strpbrk(definition->operands, "tu") &&
            definition->unit <= UNIT_SHUFFLE) {
            return definition;
        }
    }
    return NULL;
}

static bool takes(const struct test_case *test, int operand) {
    return strpbrk(test->definition->operands, operands[operand].letters);
}

/* This and parse_case return what is wrong with the text, or NULL. */
static const char *parse_operand(struct test_case *test, char *text) {
    const char *name = strsep(&text, "=");
    int operand = 0;
    while (operand < OPERANDS && strcmp(operands[operand].name, name) != 0) {
        operand++;
    }
    if (!text || operand == OPERANDS || test->given[operand] ||
        (operand != RT && !takes(test, operand))) {
        return "an operand is repeated, or is not one that the instruction takes";
    }
    test->given[operand] = true;
    if (operand <= RC) {
        test->word |= operand == RT ? 0 : (FIRST_REGISTER + operand) << operands[operand].shift;
        return parse_quadword(text, test->registers[operand]) ? NULL
                                                              : "a register needs 32 hex digits";
    }
    unsigned long value = strtoul(text, NULL, 16);
    if (!*text || text[strspn(text, HEX_DIGITS)] || value >> operands[operand].bits) {
        return "an immediate must be hex digits that fit its field";
    }
    test->word |= value << operands[operand].shift;
    return NULL;
}

static const char *parse_case(struct test_case *test, char *line) {
    char *rest, *token = strtok_r(line, BLANKS, &rest);
    test->definition = find_definition(token);
    if (!test->definition) {
        return "expected an integer instruction that computes a register";
    }
    test->word = (uint32_t)test->definition->opcode << 21 |
                 FIRST_REGISTER << (test->definition->opcode_bits == 4 ? 21 : 0);
    for (token = strtok_r(NULL, BLANKS, &rest); token && strcmp(token, "->") != 0;
         token = strtok_r(NULL, BLANKS, &rest)) {
        const char *problem = parse_operand(test, token);
        if (problem) {
            return problem;
        }
    }
    for (int operand = 0; operand < OPERANDS; operand++) {
        if (takes(test, operand) && !test->given[operand]) {
            return "an operand is missing";
        }
    }
    if (!token || !parse_quadword(strtok_r(NULL, BLANKS, &rest), test->expected) ||
        strtok_r(NULL, BLANKS, &rest)) {
        return "the line must end with -> and 32 hex digits";
    }
    return NULL;
}

static bool passes(spusim *machine, const struct test_case *test, uint8_t result[16]) {
    uint32_t word = test->word;
    const uint8_t instruction_then_stop[8] = {word >> 24, word >> 16, word >> 8, word};
    spusim_write_store(machine, 0, 0, instruction_then_stop, sizeof instruction_then_stop);
    for (int i = RT; i <= RC; i++) {
        spusim_set_register(machine, 0, FIRST_REGISTER + i, test->registers[i]);
    }
    spusim_start(machine, 0, 0);
    bool stopped = spusim_run(machine, 100).kind == SPUSIM_STOP;
    spusim_get_register(machine, 0, FIRST_REGISTER, result);
    return stopped && memcmp(result, test->expected, 16) == 0;
}

static int run_lines(spusim *machine, const char *path, char *text) {
    size_t passed = 0, failed = 0;
    for (size_t number = 1; text; number++) {
        char *line = strsep(&text, "\n");
        line[strcspn(line, "#")] = 0;
        if (!line[strspn(line, BLANKS)]) {
            continue;
        }
        struct test_case test = {0};
        const char *problem = parse_case(&test, line);
        if (problem) {
            return complain("%s:%zu: %s", path, number, problem);
        }
        uint8_t result[16];
        if (passes(machine, &test, result)) {
            passed++;
            continue;
        }
        failed++;
        printf("%s:%zu: %s gave ", path, number, test.definition->name);
        print_quadword(result);
        printf(", not ");
        print_quadword(test.expected);
        printf("\n");
    }
    if (!passed && !failed) {
        return complain("%s holds no cases", path);
    }
    printf("%zu passed, %zu failed\n", passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int run_cases(spusim *machine, const char *path) {
    size_t len;
    cb_error error;
    char *text = text_read(path, MAX_INPUT_FILE_BYTES, &len, &error);
    if (!text) {
        return complain("%s", error.message);
    }
    int status = strlen(text) == len ? run_lines(machine, path, text)
                                     : complain("%s holds a zero byte, so it is not text", path);
    free(text);
    return status;
}
