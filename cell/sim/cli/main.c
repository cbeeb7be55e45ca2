/* spusim: runs one SPU executable, and plays a simple PPU for it. */
#include <stdlib.h>

#include "cell/sim/cli/cli.h"
#include "harness/util/file.h"
#include "harness/util/file_uses.h"
#include "harness/util/terminal.h"

enum { FIRST_ARGUMENT_REGISTER = 3 };

static int load_program(spusim *machine, const struct options *options) {
    size_t len;
    cb_error error;
    char *image = file_read(options->program, MAX_INPUT_FILE_BYTES, &len, &error);
    int status = image ? EXIT_SUCCESS : complain("%s", error.message);
    for (unsigned spu = 0; !status && spu < options->spus; spu++) {
        if (!spusim_load(machine, spu, image, len)) {
            status = complain("%s: %s", options->program, spusim_error(machine));
        }
        spusim_set_register(machine, spu, FIRST_ARGUMENT_REGISTER, (uint8_t[16]){[3] = spu});
    }
    free(image);
    return status;
}

static int map_region(spusim *machine, struct region *region) {
    cb_error error = {0};
    if (region->is_output && !file_can_write(region->path, &error)) {
        return complain("%s", error.message);
    }
    region->data = region->is_output
                       ? xcalloc(region->len, 1)
                       : file_read(region->path, MAX_INPUT_FILE_BYTES, &region->len, &error);
    if (!region->data) {
        return complain("%s", error.message);
    }
    bool mapped = region->is_output
                      ? spusim_map(machine, region->address, region->data, region->len)
                      : spusim_map_read_only(machine, region->address, region->data, region->len);
    return mapped ? EXIT_SUCCESS : complain("%s: %s", region->path, spusim_error(machine));
}

static int save_region(const struct region *region) {
    cb_error error = {0};
    bool saved = !region->is_output || file_write(region->path, region->data, region->len, &error);
    return saved ? EXIT_SUCCESS : complain("%s", error.message);
}

/* Fills the inboxes with what each SPU has not yet been sent; false if nothing went. */
static bool send_mail(spusim *machine, const struct options *options, size_t *sent) {
    bool any = false;
    for (unsigned spu = 0; spu < options->spus; spu++) {
        while (sent[spu] < options->mail_count &&
               spusim_write_mailbox(machine, spu, options->mail[sent[spu]])) {
            sent[spu]++;
            any = true;
        }
    }
    return any;
}

static int play_ppu(spusim *machine, const struct options *options) {
    size_t sent[SPUSIM_MAX_SPUS] = {0};
    unsigned stopped = 0;
    send_mail(machine, options, sent);
    for (;;) {
        struct spusim_event event = spusim_run(machine, options->max_cycles - spusim_now(machine));
        uint32_t word;
        if (event.kind == SPUSIM_MAIL &&
            spusim_read_mailbox(machine, event.spu, event.code, &word)) {
            printf("SPU %u mailed 0x%08x\n", event.spu, word);
        } else if (event.kind == SPUSIM_STOP) {
            printf("SPU %u stopped at 0x%05x with signal 0x%04x\n", event.spu, event.address,
                   event.code);
            stopped++;
        } else if (event.kind == SPUSIM_IDLE && stopped == options->spus) {
            return EXIT_SUCCESS;
        } else if (event.kind == SPUSIM_LIMIT) {
            complain("%s; --max-cycles raises the limit", spusim_error(machine));
            return EXIT_FAILURE;
        } else if (event.kind != SPUSIM_IDLE || !send_mail(machine, options, sent)) {
            complain("%s", spusim_error(machine));
            return EXIT_FAILURE;
        }
    }
}

/* Refuses an output that would overwrite an input, a key or a vector file. */
static int guard_files(const struct options *options) {
    struct file_uses uses = {0};
    file_uses_add(&uses, (struct file_use){.path = options->program});
    for (size_t i = 0; i < options->region_count; i++) {
        const struct region *region = &options->regions[i];
        file_uses_add(&uses, (struct file_use){region->is_output ? FILE_WRITTEN : FILE_READ,
                                               region->path, "--output", REPLACES_BYTES});
    }
    cb_error error;
    const bool safe = file_uses_are_safe(&uses, &error);
    free(uses.items);
    return safe ? EXIT_SUCCESS : complain("%s", error.message);
}

static int run_program(spusim *machine, const struct options *options) {
    int status = guard_files(options);
    status = status ? status : load_program(machine, options);
    for (size_t i = 0; !status && i < options->region_count; i++) {
        status = map_region(machine, &options->regions[i]);
    }
    if (status) {
        return status;
    }
    if (options->end_listed) {
        spusim_list_pipeline(machine, 0, stdout, options->first_listed, options->end_listed);
    }
    status = play_ppu(machine, options);
    for (unsigned spu = 0; spu < options->spus; spu++) {
        print_counters(machine, spu);
        if (options->profile) {
            print_profile(machine, spu);
        }
        if (options->registers) {
            print_registers(machine, spu);
        }
    }
    for (size_t i = 0; !status && i < options->region_count; i++) {
        status = save_region(&options->regions[i]);
    }
    return status;
}

static int run(const struct options *options) {
    spusim *machine = spusim_new(options->spus);
    if (!machine) {
        return complain("out of memory");
    }
    spusim_limit_engine(machine, options->engine);
    int status =
        options->cases ? run_cases(machine, options->cases) : run_program(machine, options);
    spusim_free(machine);
    return status;
}

int main(int argc, char **argv) {
    struct options options;
    int status;
    program_name = "spusim";
    if (options_parse(&options, argc, argv, &status)) {
        status = run(&options);
    }
    options_free(&options);
    return fflush(stdout) == 0 && !ferror(stdout) ? status
                                                  : complain("cannot write standard output");
}
