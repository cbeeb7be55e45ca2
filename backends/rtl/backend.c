/* The SystemVerilog core of rtl/, simulated by Verilator. See docs/rtl.md. */
#include "backends/options.h"
#include "backends/rows.h"

#include "driver.h"
#include "waveform.h"

#define NOMINAL_HZ 1e9

enum { MAX_TRACED_CYCLES = 100000 };

extern const rtl_model rtl_tower_6_2, rtl_tower_6_1, rtl_gf22_4_6_2, rtl_gf22_4_6_1, rtl_table_6_2,
    rtl_table_6_1;

/* By the options sbox and interval. */
static const rtl_model *const models[][2] = {{&rtl_tower_6_1, &rtl_tower_6_2},
                                             {&rtl_gf22_4_6_1, &rtl_gf22_4_6_2},
                                             {&rtl_table_6_1, &rtl_table_6_2}};

/* Without Yosys, this holds only its terminator. */
static const cb_fact synthesis_facts[] = {
#include "rtl/synthesis.inc"
    {NULL, NULL}};

enum { MODEL_FACTS = 4, SYNTHESIS_FACTS = CB_COUNT(synthesis_facts) - 1 };

typedef struct rtl_instance {
    row_table table;
    device target;
    waveform trace;
    bool has_run, holds_secrets;
    char latency[12], interval[12];
    cb_fact facts[MODEL_FACTS + SYNTHESIS_FACTS];
} rtl_instance;

static cb_status copy_key(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    memcpy(key, material->secret.data, (size_t)material->secret.len);
    return CB_OK;
}

static void scrub_core(const row_call *call, void *key) {
    (void)key;
    rtl_instance *self = call->context;
    if (self->holds_secrets) {
        device_scrub(&self->target);
        self->holds_secrets = false;
    }
}

static cb_status run(const row_call *call, cb_work *work) {
    rtl_instance *self = call->context;
    self->has_run = self->holds_secrets = true;
    const cb_status status = device_run(&self->target, call->detail, work, call->error);
    self->target.model->flush(self->target.core);
    return status == CB_OK ? waveform_check(&self->trace, call->error) : status;
}

static const key_type raw_key_type = {sizeof(raw_key), copy_key, scrub_core};

#define ROW(capability, ...)                                                                       \
    {                                                                                              \
        capability, &raw_key_type, run, .detail = &(const rtl_algorithm) {                         \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* None is marked constant-time: the cycle count is, but the simulator branches on secrets. */
static const row rows[] = {
    ROW(CB_CAP_AES(CB_AES_ECB_ENC, 0), script_cipher, RTL_ECB_ENCRYPT, FORWARD_KEYS),
    ROW(CB_CAP_AES(CB_AES_ECB_DEC, 0), script_cipher, RTL_ECB_DECRYPT, INVERSE_KEYS),
    ROW(CB_CAP_AES(CB_AES_CBC_ENC, 0), script_cipher, RTL_CBC_ENCRYPT, FORWARD_KEYS),
    ROW(CB_CAP_AES(CB_AES_CBC_DEC, 0), script_cipher, RTL_CBC_DECRYPT, INVERSE_KEYS),
    ROW(CB_CAP_AES(CB_AES_CTR, 0), script_cipher, RTL_CTR, FORWARD_KEYS),
    ROW(CB_CAP_AES(CB_AES_GCM_ENC, 0), script_gcm, RTL_GCM_ENCRYPT, FORWARD_KEYS),
    ROW(CB_CAP_AES(CB_AES_GCM_DEC, 0), script_gcm, RTL_GCM_DECRYPT, FORWARD_KEYS),
    ROW(CB_CAP_HASH(CB_GHASH, 0), script_ghash, RTL_HASH, NO_ROUND_KEYS),
};

enum { OPTION_SBOX, OPTION_INTERVAL };
static const cb_option_help option_help[] = {
    {"sbox", "tower|gf22_4|table", "the S-box's circuit (default: tower, the smallest)"},
    {"interval", "1|2", "cycles from one AES round's issue to the next (default: 2)"},
    {"trace", "FILE", "write the first 100000 cycles as a VCD waveform (default: none)"},
};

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
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    rows_declare(&self->table, info);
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
    option_reader reader = {options, option_count, error, CB_OK};
    const int sbox = option_choice(&reader, &option_help[OPTION_SBOX], 0);
    const int interval = option_choice(&reader, &option_help[OPTION_INTERVAL], 1);
    if (reader.status != CB_OK) {
        return reader.status;
    }
    rtl_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the core");
    }
    self->target.model = models[sbox][interval];
    const cb_status status = power_up(self, option_text(&reader, "trace"), error);
    if (status != CB_OK) {
        rtl_close(self);
        return status;
    }
    describe(self, info);
    *instance = self;
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "rtl",
    .summary = "our pipelined AES and GHASH core in SystemVerilog, simulated by Verilator",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = rtl_open,
    .close = rtl_close,
    ROW_CALLS,
};
