/* The SystemVerilog core of rtl/, simulated by Verilator. See docs/rtl.md. */
#include <cipherbed/backend.h>
#include <stdlib.h>

#include "driver.h"
#include "waveform.h"

#define NOMINAL_HZ 1e9

enum { MAX_TRACED_CYCLES = 100000 };

extern const rtl_model rtl_tower_6_2, rtl_tower_6_1, rtl_gf22_4_6_2, rtl_gf22_4_6_1, rtl_table_6_2,
    rtl_table_6_1;
static const rtl_model *const models[] = {&rtl_tower_6_2,  &rtl_tower_6_1, &rtl_gf22_4_6_2,
                                          &rtl_gf22_4_6_1, &rtl_table_6_2, &rtl_table_6_1};

/* Empty without Yosys, but for its end. */
static const cb_fact synthesis_facts[] = {
#include "rtl/synthesis.inc"
    {NULL, NULL}};

enum { MODEL_FACTS = 4, SYNTHESIS_FACTS = CB_COUNT(synthesis_facts) - 1 };

typedef struct rtl_instance {
    device target;
    waveform trace;
    bool has_run, holds_secrets;
    char latency[12], interval[12];
    cb_fact facts[MODEL_FACTS + SYNTHESIS_FACTS];
} rtl_instance;

/* None is marked constant-time: the cycle count is, but the simulator branches on secrets. */
static const cb_capability capabilities[] = {
    CB_CAP_AES_UNAUTHENTICATED(0),
    CB_CAP_AES(CB_AES_GCM_ENC, 0),
    CB_CAP_AES(CB_AES_GCM_DEC, 0),
    CB_CAP_HASH(CB_GHASH, 0),
};

static const cb_option_help option_help[] = {
    {"sbox", "tower|gf22_4|table", "the S-box's circuit (default: tower, the smallest)"},
    {"interval", "1|2", "cycles from one AES round's issue to the next (default: 2)"},
    {"trace", "FILE", "write the first 100000 cycles as a VCD waveform (default: none)"},
};

static const rtl_model *choose_model(const cb_option *options, uint64_t count, cb_error *error) {
    const char *sbox = cb_option_value(options, count, "sbox", "tower");
    const char *interval = cb_option_value(options, count, "interval", "2");
    if (strcmp(interval, "1") != 0 && strcmp(interval, "2") != 0) {
        cb_fail(error, CB_BAD_ARGUMENT, "interval must be 1 or 2, not '%s'", interval);
        return NULL;
    }
    for (size_t i = 0; i < CB_COUNT(models); i++) {
        if (strcmp(models[i]->sbox, sbox) == 0 &&
            models[i]->interval == (unsigned)*interval - '0') {
            return models[i];
        }
    }
    cb_fail(error, CB_BAD_ARGUMENT, "sbox must be tower, gf22_4 or table, not '%s'", sbox);
    return NULL;
}

static void describe(rtl_instance *self, cb_info *info) {
    const rtl_model *model = self->target.model;
    (void)snprintf(self->latency, sizeof self->latency, "%u", model->latency);
    (void)snprintf(self->interval, sizeof self->interval, "%u", model->interval);
    const cb_fact of_model[MODEL_FACTS] = {{"library", model->simulator},
                                           {"sbox", model->sbox},
                                           {"latency", self->latency},
                                           {"interval", self->interval}};
    memcpy(self->facts, of_model, sizeof of_model);
    memcpy(self->facts + MODEL_FACTS, synthesis_facts, SYNTHESIS_FACTS * sizeof(cb_fact));
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    info->capabilities = capabilities;
    info->capability_count = CB_COUNT(capabilities);
    info->clock = CB_CLOCK_SIMULATED;
    info->frequency_hz = NOMINAL_HZ;
}

static void rtl_close(void *instance) {
    rtl_instance *self = instance;
    if (self->target.core) {
        self->target.model->destroy(self->target.core);
    }
    waveform_close(&self->trace, self->has_run);
    free(self);
}

static cb_status power_up(rtl_instance *self, const char *trace, cb_error *error) {
    if (trace) {
        const cb_status status = waveform_open(&self->trace, trace, error);
        if (status != CB_OK) {
            return status;
        }
        self->target.cycles_to_record = MAX_TRACED_CYCLES;
    }
    self->target.core = self->target.model->create(self->trace.stream);
    return self->target.core ? CB_OK : cb_fail(error, CB_NO_MEMORY, "no memory for the core");
}

static cb_status rtl_open(const cb_option *options, uint64_t option_count, cb_info *info,
                          void **instance, cb_error *error) {
    const rtl_model *model = choose_model(options, option_count, error);
    if (!model) {
        return CB_BAD_ARGUMENT;
    }
    rtl_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the core");
    }
    self->target.model = model;
    const char *trace = cb_option_value(options, option_count, "trace", NULL);
    const cb_status status = power_up(self, trace, error);
    if (status != CB_OK) {
        rtl_close(self);
        return status;
    }
    describe(self, info);
    *instance = self;
    return CB_OK;
}

static cb_status rtl_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                 void **key, cb_error *error) {
    (void)instance;
    (void)op;
    raw_key *copy = calloc(1, sizeof *copy);
    if (!copy) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a key");
    }
    memcpy(copy->bytes, material->secret.data, (size_t)material->secret.len);
    *key = copy;
    return CB_OK;
}

static void rtl_free_key(void *instance, cb_op op, void *key) {
    (void)op;
    rtl_instance *self = instance;
    if (self->holds_secrets) {
        device_scrub(&self->target);
        self->holds_secrets = false;
    }
    cb_wipe(key, sizeof(raw_key));
    free(key);
}

static cb_status rtl_run(void *instance, cb_work *work, cb_error *error) {
    rtl_instance *self = instance;
    self->has_run = self->holds_secrets = true;
    const cb_status status = device_run(&self->target, work, error);
    self->target.model->flush(self->target.core);
    return status == CB_OK ? waveform_check(&self->trace, error) : status;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "rtl",
    .summary = "our pipelined AES and GHASH core in SystemVerilog, simulated by Verilator",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = rtl_open,
    .close = rtl_close,
    .prepare_key = rtl_prepare_key,
    .free_key = rtl_free_key,
    .run = rtl_run,
};
