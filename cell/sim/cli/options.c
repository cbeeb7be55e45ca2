#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cell/sim/cli/cli.h"
#include "harness/util/arguments.h"
#include "harness/util/file.h"
#include "harness/util/terminal.h"

/* Takes a number of at most `max` from `*text`, and the character `follower` after it. */
static bool take_number(const char **text, char follower, uint64_t max, uint64_t *value) {
    const char *digits = *text;
    char *end;
    errno = 0;
    *value = strtoull(digits, &end,
                      digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x' ? 16 : 10);
    *text = end + 1;
    return isdigit((unsigned char)*digits) && !errno && *end == follower && *value <= max;
}

static bool refuse(const char *option, const char *expected, const char *text) {
    complain("--%s takes %s, not \"%s\"", option, expected, text);
    return false;
}

static bool read_number(const char *option, const char *text, uint64_t min, uint64_t max,
                        const char *expected, uint64_t *value) {
    const char *rest = text;
    return (take_number(&rest, 0, max, value) && *value >= min) || refuse(option, expected, text);
}

static bool read_mail(struct options *options, const char **words) {
    for (uint64_t word; *words; words++) {
        if (!read_number("mail", *words, 0, UINT32_MAX, "a 32-bit number", &word)) {
            return false;
        }
        options->mail[options->mail_count++] = word;
    }
    return true;
}

static bool read_regions(struct options *options, const char **texts, bool is_output) {
    for (; *texts; texts++) {
        const char *rest = *texts;
        uint64_t address, len = 0;
        if (!take_number(&rest, ':', UINT64_MAX, &address) ||
            (is_output && !(take_number(&rest, ':', MAX_INPUT_FILE_BYTES, &len) && len))) {
            return is_output
                       ? refuse("output", "ADDRESS:SIZE:FILE, with a size from 1 byte to 256 MiB",
                                *texts)
                       : refuse("input", "ADDRESS:FILE", *texts);
        }
        options->regions[options->region_count++] =
            (struct region){.address = address, .path = rest, .is_output = is_output, .len = len};
    }
    return true;
}

static bool read_pipeline(struct options *options, const char *text) {
    const char *rest = text;
    return (take_number(&rest, ':', UINT64_MAX, &options->first_listed) &&
            take_number(&rest, 0, UINT64_MAX, &options->end_listed) &&
            options->first_listed < options->end_listed) ||
           refuse("pipeline", "FIRST:END, such as 0:100", text);
}

static bool read_engine(struct options *options, const char *text) {
    static const char *const names[] = {
        [SPUSIM_PORTABLE] = "portable", [SPUSIM_AVX2] = "avx2", [SPUSIM_COMPILED] = "compiled"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            options->engine = i;
            return true;
        }
    }
    return refuse("engine", "portable, avx2 or compiled", text);
}

bool options_parse(struct options *options, int argc, char **argv, int *status) {
    *options = (struct options){0};
    struct arena *arena = &options->arena;
    const char *spus = "1", *max_cycles = "1000000000", *engine = "compiled", *pipeline = NULL;
    const char **mail = arena_alloc(arena, argc, sizeof *mail);
    const char **inputs = arena_alloc(arena, argc, sizeof *inputs);
    const char **outputs = arena_alloc(arena, argc, sizeof *outputs);
    const struct command_option table[] = {
        {"spus", "N", "run it on N SPUs, 1 to 16; register 3 holds each one's number", &spus,
         false},
        {"mail", "WORD", "send a word to each SPU's inbox; may be repeated", mail, true},
        {"input", "ADDRESS:FILE", "let DMA read a file at an effective address", inputs, true},
        {"output", "ADDRESS:SIZE:FILE", "let DMA read and write zeroed memory there, and save it",
         outputs, true},
        {"max-cycles", "N", "give up after N cycles (default: 1000000000)", &max_cycles, false},
        {"profile", NULL, "show where the cycles went, by function", &options->profile, false},
        {"pipeline", "FIRST:END", "list those cycles of SPU 0, one a line", &pipeline, false},
        {"registers", NULL, "show the registers that are not zero at the end", &options->registers,
         false},
        {"engine", "NAME", "at most portable, avx2 or compiled; only the speed differs", &engine,
         false},
        {"cases", "FILE", "check single instructions against expected results", &options->cases,
         false}};
    const struct command_syntax syntax = {
        .usage = "[OPTIONS] PROGRAM.elf | --cases FILE",
        .description =
            "Runs an SPU executable on a cycle-level model of the Cell, until every SPU stops.\n"
            "Numbers are decimal, or hex after 0x. The exit status is 0 if all is well, 1 if the\n"
            "program or a case failed, and 2 for bad usage or input.",
        .examples = "  spusim --mail 1000 --profile --pipeline 0:40 sum.elf\n",
        .options = table,
        .option_count = COUNT_OF(table),
        .takes_operands = true,
        .lists_are_arrays = true};
    struct words programs;
    if (!parse_arguments(argc, argv, &syntax, arena, &programs, status)) {
        return false;
    }
    if (programs.count != (options->cases ? 0 : 1)) {
        *status = complain("give one program, or --cases FILE; see --help");
        return false;
    }
    options->program = programs.items[0];
    options->mail = arena_alloc(arena, argc, sizeof *options->mail);
    options->regions = arena_alloc(arena, argc, sizeof *options->regions);
    *status = EXIT_BAD_INPUT;
    return read_number("spus", spus, 1, SPUSIM_MAX_SPUS, "a number from 1 to 16", &options->spus) &&
           read_number("max-cycles", max_cycles, 0, UINT64_MAX, "a number", &options->max_cycles) &&
           read_mail(options, mail) && read_regions(options, inputs, false) &&
           read_regions(options, outputs, true) && read_engine(options, engine) &&
           (!pipeline || read_pipeline(options, pipeline));
}

void options_free(struct options *options) {
    for (size_t i = 0; i < options->region_count; i++) {
        free(options->regions[i].data);
    }
    arena_free(&options->arena);
}
