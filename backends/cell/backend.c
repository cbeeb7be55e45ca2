/* The cell backend: SPU machine code on the simulator. This file has its options and its report. */
#include "backends/cell/adapter.h"
#include "backends/cell/output.h"

#include <inttypes.h>
#include <stdlib.h>

/* Four messages share a command, whose offsets have 32 bits. */
#define MAX_MESSAGE_BYTES (UINT64_C(1000) << 20)
#define MAX_LISTED_CYCLES UINT64_C(10000000)
#define LAST_CYCLE UINT64_C(1000000000000)

static const cb_option_help option_help[] = {
    {"spus", "1..16", "how many SPUs share the jobs (default 1)"},
    {"rsa", "lanes|mpm", "four fixed-size exponentiations at once (default), or one, row by row"},
    {"split", "job|crt", "an SPU takes a whole RSA job (default), or only its p or its q"},
    {"profile", "FILE", "write the latest batch's cycles by function"},
    {"pipeline", "FILE", "write what the first SPU issued in each cycle of the latest batch"},
    {"pipeline_from", "N", "the first cycle to list (default 0)"},
    {"pipeline_cycles", "N", "how many cycles to list (default 10000)"},
};

#define CONSTANT CB_CAP_CONSTANT_TIME
static const cb_capability symmetric_capabilities[] = {
    CB_CAP_AES_UNAUTHENTICATED(CONSTANT), CB_CAP_AES(CB_AES_GCM_ENC, CONSTANT),
    CB_CAP_AES(CB_AES_GCM_DEC, CONSTANT), CB_CAP_HASH(CB_GHASH, CONSTANT),
    CB_CAP_HASH(CB_SHA1, CONSTANT),       CB_CAP_HASH(CB_SHA256, CONSTANT),
    CB_CAP_HASH(CB_HMAC_SHA1, CONSTANT),  CB_CAP_HASH(CB_HMAC_SHA256, CONSTANT),
};

struct instance {
    struct cell_device device;
    struct cell_output profile, pipeline;
    char spus[4];
    cb_fact facts[3];
    cb_capability capabilities[CB_COUNT(symmetric_capabilities) + 3];
};

struct options {
    const cb_option *given;
    uint64_t count;
    cb_error *error;
};

/* Leaves `value` as it is if the option is absent. */
static bool read_number(const struct options *options, const char *name, uint64_t least,
                        uint64_t most, uint64_t *value) {
    const char *text = cb_option_value(options->given, options->count, name, NULL);
    if (!text) {
        return true;
    }
    char *end = NULL;
    *value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || *value < least || *value > most) {
        cb_fail(options->error, CB_BAD_ARGUMENT,
                "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name, least, most,
                text);
        return false;
    }
    return true;
}

static bool read_choice(const struct options *options, const char *name, const char *usual,
                        const char *other, bool *is_other) {
    const char *text = cb_option_value(options->given, options->count, name, usual);
    *is_other = strcmp(text, other) == 0;
    if (!*is_other && strcmp(text, usual) != 0) {
        cb_fail(options->error, CB_BAD_ARGUMENT, "%s must be %s or %s, not '%s'", name, usual,
                other, text);
        return false;
    }
    return true;
}

/* Tries the file now, so that a bad name is refused before any work is done. */
static bool read_path(const struct options *options, const char *name, struct cell_output *output) {
    output->path = cb_option_value(options->given, options->count, name, NULL);
    if (output->path && !*output->path) {
        cb_fail(options->error, CB_BAD_ARGUMENT, "%s needs a file name", name);
        return false;
    }
    if (cell_output_open(output, options->error) != CB_OK) {
        return false;
    }
    cell_output_close(output, CB_PENDING, NULL);
    return true;
}

static bool read_options(struct instance *self, const struct options *options) {
    uint64_t spus = 1, first = 0, cycles = 10000;
    if (!read_number(options, "spus", 1, SPUSIM_MAX_SPUS, &spus) ||
        !read_choice(options, "rsa", "lanes", "mpm", &self->device.mpm) ||
        !read_choice(options, "split", "job", "crt", &self->device.split_crt) ||
        !read_number(options, "pipeline_from", 0, LAST_CYCLE, &first) ||
        !read_number(options, "pipeline_cycles", 1, MAX_LISTED_CYCLES, &cycles) ||
        !read_path(options, "profile", &self->profile) ||
        !read_path(options, "pipeline", &self->pipeline)) {
        return false;
    }
    self->device.ppu = (struct cell_ppu){
        .spus = (unsigned)spus, .listing_first = first, .listing_end = first + cycles};
    return true;
}

static void describe(struct instance *self, cb_info *info) {
    size_t count = 0;
    for (; count < CB_COUNT(symmetric_capabilities); count++) {
        self->capabilities[count] = symmetric_capabilities[count];
        self->capabilities[count].max_len = MAX_MESSAGE_BYTES;
    }
    const uint32_t secrecy = self->device.mpm ? 0 : CONSTANT;
    self->capabilities[count++] = (cb_capability)CB_CAP_RSA(CB_RSA_PRIVATE, secrecy);
    self->capabilities[count++] = (cb_capability)CB_CAP_RSA(CB_RSA_PUBLIC, 0);
    self->capabilities[count++] = (cb_capability)CB_CAP_MODEXP(secrecy | CB_CAP_ODD_MODULUS_ONLY);

    (void)snprintf(self->spus, sizeof self->spus, "%u", self->device.ppu.spus);
    self->facts[0] = (cb_fact){"spus", self->spus};
    self->facts[1] = (cb_fact){"rsa", self->device.mpm ? "mpm" : "lanes"};
    self->facts[2] = (cb_fact){"split", self->device.split_crt ? "crt" : "job"};
    info->clock = CB_CLOCK_SIMULATED;
    info->frequency_hz = SPUSIM_HERTZ;
    info->capabilities = self->capabilities;
    info->capability_count = count;
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
}

static void close_backend(void *instance) {
    struct instance *self = instance;
    if (self->device.ppu.machine) {
        spusim_free(self->device.ppu.machine);
    }
    free(self->device.ppu.profile);
    free(self);
}

static cb_status open_backend(const cb_option *options, uint64_t option_count, cb_info *info,
                              void **instance, cb_error *error) {
    struct instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cell_no_memory(error);
    }
    if (!read_options(self, &(struct options){options, option_count, error})) {
        close_backend(self);
        return CB_BAD_ARGUMENT;
    }
    struct cell_ppu *ppu = &self->device.ppu;
    ppu->machine = spusim_new(ppu->spus);
    ppu->profile = self->profile.path ? calloc(1, sizeof *ppu->profile) : NULL;
    if (!ppu->machine || (self->profile.path && !ppu->profile)) {
        close_backend(self);
        return cell_no_memory(error);
    }
    describe(self, info);
    *instance = self;
    return CB_OK;
}

static const struct cell_family *family_of(cb_op op) {
    switch (CB_OP_ALGORITHM(op)) {
    case CB_SHA1:
    case CB_SHA256:
    case CB_HMAC_SHA1:
    case CB_HMAC_SHA256:
        return &cell_sha_family;
    case CB_RSA_PRIVATE:
    case CB_RSA_PUBLIC:
    case CB_MODEXP:
        return &cell_power_family;
    default:
        return &cell_aes_family;
    }
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material, void **key,
                             cb_error *error) {
    struct instance *self = instance;
    return family_of(op)->prepare(&self->device, op, material, key, error);
}

static void free_key(void *instance, cb_op op, void *key) {
    (void)instance;
    if (key) {
        family_of(op)->free_key(key);
    }
}

static void fill_report(const struct cell_ppu *ppu, cb_report *report) {
    const struct spusim_counters *counters = &ppu->counters;
    report->cycles = ppu->cycles;
    for (int kind = 0; kind < SPUSIM_CYCLE_KINDS; kind++) {
        cb_report_add(report, spusim_cycle_kind_name((enum spusim_cycle_kind)kind),
                      counters->by_kind[kind], ppu->cycles * ppu->spus);
    }
    cb_report_add(report, "spu_instructions", counters->instructions - counters->nops, 0);
    cb_report_add(report, "branch_misses", counters->branch_misses, 0);
    cb_report_add(report, "dma_commands", counters->dma_commands, 0);
    cb_report_add(report, "dma_bytes", counters->dma_bytes, 0);
}

static cb_status write_profile(struct instance *self, cb_error *error) {
    const cb_status status = cell_output_open(&self->profile, error);
    if (self->profile.file) {
        cell_profile_write(self->device.ppu.profile, self->profile.file);
    }
    return cell_output_close(&self->profile, status, error);
}

static cb_status run(void *instance, cb_work *work, cb_error *error) {
    struct instance *self = instance;
    struct cell_ppu *ppu = &self->device.ppu;
    ppu->cycles = 0;
    ppu->counters = (struct spusim_counters){0};
    if (ppu->profile) {
        ppu->profile->count = 0;
    }
    cb_status status = cell_output_open(&self->pipeline, error);
    if (status != CB_OK) {
        return status;
    }
    ppu->listing = self->pipeline.file;
    status = family_of(work->op)->run(&self->device, work, error);
    ppu->listing = NULL;
    status = cell_output_close(&self->pipeline, status, error);
    if (status != CB_OK) {
        return status;
    }
    if (work->report) {
        fill_report(ppu, work->report);
    }
    return write_profile(self, error);
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "cell",
    .summary = "Cell SPU machine code on a cycle-level simulator",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_backend,
    .close = close_backend,
    .prepare_key = prepare_key,
    .free_key = free_key,
    .run = run,
};
