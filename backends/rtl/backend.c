/* The SystemVerilog core of rtl/, or a user's, simulated by Verilator. See docs/rtl.md. */
#include "backends/options.h"
#include "backends/rows.h"

#include "builder.h"
#include "driver.h"
#include "rtl/sim/adapted.h"
#include "waveform.h"

#define NOMINAL_HZ 50e6 /* for a design that has not been routed */

enum { MAX_TRACED_CYCLES = 100000, PATIENCE = 10000, MAX_PATIENCE = 1 << 30 };

extern const rtl_model rtl_shallow_6_2, rtl_shallow_6_1, rtl_tower_6_2, rtl_tower_6_1,
    rtl_gf22_4_6_2, rtl_gf22_4_6_1, rtl_table_6_2, rtl_table_6_1;

/* By the options sbox and interval. */
static const rtl_model *const models[][2] = {{&rtl_shallow_6_1, &rtl_shallow_6_2},
                                             {&rtl_tower_6_1, &rtl_tower_6_2},
                                             {&rtl_gf22_4_6_1, &rtl_gf22_4_6_2},
                                             {&rtl_table_6_1, &rtl_table_6_2}};

/* A fact from the build. One that names a model is true of that model alone. */
static const struct {
    const rtl_model *model;
    cb_fact fact;
} synthesis_facts[] = {
#include "rtl/synthesis.inc"
    {NULL, {NULL, NULL}}};

enum { MODEL_FACTS = 5 };

typedef struct rtl_instance {
    row_table table;
    device target;              /* has no model if the core is the user's */
    const rtl_adapted *adapted; /* that core */
    built_design built;
    waveform trace;
    bool has_run, holds_secrets;
    char latency[12], interval[12];
    size_t fact_count;
    cb_fact facts[MODEL_FACTS + CB_COUNT(synthesis_facts) + MAX_BUILT_FACTS];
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

static cb_status run_adapted(const row_call *call, cb_work *work) {
    rtl_instance *self = call->context;
    self->has_run = true;
    const cb_status status = self->adapted->run(self->target.core, work, call->error);
    return status == CB_OK ? waveform_check(&self->trace, call->error) : status;
}

/* Our row, for the key sizes that the adapter lists. Any choice of AES's three is evenly spaced. */
static size_t add_adapted_row(rtl_instance *self, row adapted) {
    cb_capability *capability = &adapted.capability;
    uint32_t least = UINT32_MAX, most = 0, sizes = 0;
    size_t listed = 0;
    for (uint32_t bits = capability->min_bits; bits <= capability->max_bits; bits += 64) {
        const size_t before = listed;
        for (size_t i = 0; i < self->adapted->operation_count; i++) {
            listed += self->adapted->operations[i] == CB_OP(capability->algorithm, bits);
        }
        if (listed > before) {
            least = sizes++ ? least : bits;
            most = bits;
        }
    }
    if (sizes) {
        capability->min_bits = least;
        capability->max_bits = most;
        capability->step_bits = sizes > 1 ? (most - least) / (sizes - 1) : 0;
        adapted.run = run_adapted;
        rows_add(&self->table, self, &adapted, 1);
    }
    return listed;
}

enum { OPTION_SBOX, OPTION_INTERVAL, OPTION_TRACE, OPTION_CORE, OPTION_TOP };
static const cb_option_help option_help[] = {
    {"sbox", "shallow|tower|gf22_4|table|FILE", "the S-box, ours or yours (default: shallow)"},
    {"interval", "1|2", "cycles from one AES round's issue to the next (default: 2)"},
    {"trace", "FILE", "write the first 100000 cycles as a VCD waveform (default: none)"},
    {"core", "FILE", "your own core: a source, a folder or a .f list (default: ours)"},
    {"top", "NAME", "your design's top module (default: the one that no other uses)"},
    {"adapter", "FILE", "what drives your core's ports (default: core's name, with .cpp)"},
    {"clock", "NAME", "your core's clock (default: the input named like clk)"},
    {"patience", "N", "cycles to wait for each block of your core's (default: 10000)"},
};

/* Refuses an option that would have no effect. */
static cb_status refuse_idle_options(const option_reader *reader, bool own_sbox, bool own_core) {
    for (size_t i = 0; i < CB_COUNT(option_help); i++) {
        const char *name = option_help[i].name;
        if (!option_text(reader, name)) {
            continue;
        }
        if (own_core && i < OPTION_TRACE) {
            return cb_fail(reader->error, CB_BAD_ARGUMENT, "%s is for our core, not core=", name);
        }
        if (!own_core && i >= OPTION_TOP && !(own_sbox && i == OPTION_TOP)) {
            return cb_fail(reader->error, CB_BAD_ARGUMENT, "%s needs core=FILE", name);
        }
    }
    return CB_OK;
}

static void add_fact(rtl_instance *self, const char *name, const char *value) {
    self->facts[self->fact_count++] = (cb_fact){name, value};
}

/* As "61.5". strtod would follow the program's locale. */
static double hertz(const char *megahertz) {
    char *point;
    const unsigned long whole = strtoul(megahertz, &point, 10);
    return 1e6 * (double)whole + (*point ? 1e5 * (point[1] - '0') : 0);
}

static void describe(rtl_instance *self, cb_info *info) {
    const rtl_model *model = self->target.model;
    if (model) {
        (void)snprintf(self->latency, sizeof self->latency, "%u", model->latency);
        (void)snprintf(self->interval, sizeof self->interval, "%u", model->interval);
        add_fact(self, "library", model->simulator);
        add_fact(self, "sbox", model->sbox);
        add_fact(self, "latency", self->latency);
        add_fact(self, "interval", self->interval);
    }
    for (size_t i = 0; i < self->built.fact_count; i++) {
        self->facts[self->fact_count++] = self->built.facts[i];
    }
    for (size_t i = 0; model && synthesis_facts[i].fact.name; i++) {
        if (!synthesis_facts[i].model || synthesis_facts[i].model == model) {
            self->facts[self->fact_count++] = synthesis_facts[i].fact;
        }
    }
    const char *routed = NULL;
    for (size_t i = 0; i < self->fact_count; i++) {
        routed = strcmp(self->facts[i].name, "ecp5.mhz") == 0 ? self->facts[i].value : routed;
    }
    add_fact(self, "frequency", routed ? "by timing analysis on an ECP5" : "nominal");
    info->frequency_hz = routed ? hertz(routed) : NOMINAL_HZ;
    info->clock = CB_CLOCK_SIMULATED;
    info->facts = self->facts;
    info->fact_count = self->fact_count;
    rows_declare(&self->table, info);
}

static void rtl_close(void *instance) {
    rtl_instance *self = instance;
    if (self->target.core) {
        (self->adapted ? self->adapted->destroy : self->target.model->destroy)(self->target.core);
    }
    waveform_close(&self->trace, self->has_run);
    free(self);
}

static cb_status start_trace(rtl_instance *self, const option_reader *reader) {
    const char *path = option_text(reader, "trace");
    self->target.cycles_to_record = path ? MAX_TRACED_CYCLES : 0;
    return path ? waveform_open(&self->trace, path, reader->error) : CB_OK;
}

static cb_status open_our_core(rtl_instance *self, option_reader *reader, bool own_sbox) {
    static const cb_option_help ours = {"sbox", "shallow|tower|gf22_4|table", ""};
    const int sbox = own_sbox ? 0 : option_choice(reader, &ours, 0);
    const int interval = option_choice(reader, &option_help[OPTION_INTERVAL], 1);
    cb_status status = reader->status == CB_OK ? start_trace(self, reader) : reader->status;
    if (status == CB_OK && own_sbox) {
        status = build_design(&self->built, reader->options, reader->count, "rtl_user_model",
                              reader->error);
    }
    if (status != CB_OK) {
        return status;
    }
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    self->target.model = own_sbox ? self->built.entry : models[sbox][interval];
    self->target.core = self->target.model->create(self->trace.stream);
    return self->target.core ? CB_OK : cb_fail(reader->error, CB_NO_MEMORY, "no memory for a core");
}

static cb_status open_adapted_core(rtl_instance *self, option_reader *reader) {
    const uint64_t patience = option_number(reader, "patience", 1, MAX_PATIENCE, PATIENCE);
    cb_status status = reader->status == CB_OK ? start_trace(self, reader) : reader->status;
    if (status == CB_OK) {
        status = build_design(&self->built, reader->options, reader->count, "rtl_user_core",
                              reader->error);
    }
    if (status != CB_OK) {
        return status;
    }
    self->adapted = self->built.entry;
    size_t understood = 0;
    for (size_t i = 0; i < CB_COUNT(rows); i++) {
        understood += add_adapted_row(self, rows[i]);
    }
    if (understood < self->adapted->operation_count) {
        return cb_fail(reader->error, CB_REJECTED,
                       "the adapter lists an operation that is not GHASH, or AES with a key of "
                       "128, 192 or 256 bits");
    }
    self->target.core = self->adapted->create(self->trace.stream, self->target.cycles_to_record,
                                              patience, reader->error);
    return self->target.core ? CB_OK : CB_REJECTED;
}

static cb_status rtl_open(const cb_option *options, uint64_t option_count, cb_info *info,
                          void **instance, cb_error *error) {
    option_reader reader = {options, option_count, error, CB_OK};
    const char *sbox = option_text(&reader, "sbox");
    const bool own_sbox = sbox && strpbrk(sbox, "./"), own_core = option_text(&reader, "core");
    cb_status status = refuse_idle_options(&reader, own_sbox, own_core);
    if (status != CB_OK) {
        return status;
    }
    rtl_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a core");
    }
    status = own_core ? open_adapted_core(self, &reader) : open_our_core(self, &reader, own_sbox);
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
    .summary = "an AES core in Verilog, ours or yours, simulated by Verilator",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = rtl_open,
    .close = rtl_close,
    ROW_CALLS,
};
