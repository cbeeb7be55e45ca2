/* Intel's Multi-Buffer Crypto for IPsec library. */
#include "adapter.h"
#include "backends/options.h"

typedef struct manager_kind {
    const char *name;
    const char *counter;
    uint64_t features;
    void (*initialise)(IMB_MGR *state);
} manager_kind;

static const manager_kind kinds[] = {
    {"sse", "sse_manager_jobs", IMB_CPUFLAGS_SSE, init_mb_mgr_sse},
#if IMB_VERSION_NUM < IMB_VERSION(2, 0, 0)
    {"avx", "avx_manager_jobs", IMB_CPUFLAGS_AVX, init_mb_mgr_avx},
#endif
    {"avx2", "avx2_manager_jobs", IMB_CPUFLAGS_AVX2, init_mb_mgr_avx2},
    {"avx512", "avx512_manager_jobs", IMB_CPUFLAGS_AVX512, init_mb_mgr_avx512},
};
_Static_assert(CB_COUNT(kinds) <= MAX_MANAGERS, "a GCM key has no room for another manager");

static void close_ipsec(void *instance) {
    ipsec_instance *self = instance;
    for (int i = 0; i < self->manager_count; i++) {
        free_mb_mgr(self->managers[i].state);
    }
    free(self->timings);
    free(self);
}

/* Starts the manager that is named, or for "auto" all that the CPU can run. */
static cb_status start_managers(ipsec_instance *self, const char *wanted, cb_error *error) {
    const uint64_t features = imb_get_feature_flags();
    bool known = false;
    for (const manager_kind *kind = kinds; kind < kinds + CB_COUNT(kinds); kind++) {
        const bool chosen = strcmp(wanted, "auto") == 0 || strcmp(wanted, kind->name) == 0;
        known |= chosen;
        if (!chosen || (features & kind->features) != kind->features) {
            continue;
        }
        IMB_MGR *state = alloc_mb_mgr(0);
        if (!state) {
            return cb_fail(error, CB_NO_MEMORY, "no memory for an ipsec-mb manager");
        }
        ipsec_manager *manager = &self->managers[self->manager_count];
        manager->state = state;
        manager->index = self->manager_count++;
        manager->counter = kind->counter;
        kind->initialise(state);
        if (state->imb_errno != 0) {
            return cb_fail(error, CB_DEVICE_ERROR, "ipsec-mb's %s manager did not start: %s",
                           kind->name, imb_get_strerror(state->imb_errno));
        }
    }
    if (!known) {
        return cb_unavailable(error, "ipsec-mb has had no avx manager since version 2.0",
                              "use manager=sse or manager=avx2");
    }
    if ((features & IMB_CPUFLAGS_SSE) != IMB_CPUFLAGS_SSE) {
        return cb_unavailable(error, "ipsec-mb needs a CPU with AES-NI, PCLMULQDQ and SSE4.2",
                              "use a newer CPU");
    }
    if (self->manager_count == 0) {
        return cb_unavailable(error, "this CPU lacks the instructions of that ipsec-mb manager",
                              "use manager=auto");
    }
    if (self->manager_count > 1) {
        self->timings = ipsec_timings_new(self->table.count);
        if (!self->timings) {
            return cb_fail(error, CB_NO_MEMORY, "no memory to compare ipsec-mb's managers");
        }
    }
    return CB_OK;
}

static const cb_option_help option_help[] = {
    {"manager", "auto|sse|avx|avx2|avx512",
     "the instruction set; auto times each, for every shape of batch (default: auto)"},
};

static cb_status open_ipsec(const cb_option *options, uint64_t option_count, cb_info *info,
                            void **instance, cb_error *error) {
    option_reader reader = {options, option_count, error, CB_OK};
    (void)option_choice(&reader, &option_help[0], 0);
    if (reader.status != CB_OK) {
        return reader.status;
    }
    const char *wanted = cb_option_value(options, option_count, "manager", "auto");
    ipsec_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the ipsec-mb backend");
    }
    ipsec_add_job_rows(self);
    ipsec_add_gcm_rows(self);
    const cb_status status = start_managers(self, wanted, error);
    if (status != CB_OK) {
        close_ipsec(self);
        return status;
    }
    (void)snprintf(self->library, sizeof self->library, "intel-ipsec-mb %s", imb_get_version_str());
    self->facts[0] = (cb_fact){"library", self->library};
    self->facts[1] = (cb_fact){"manager", wanted};
    rows_declare(&self->table, info);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    *instance = self;
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "ipsec-mb",
    .summary = "Intel's multi-buffer library for IPsec",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_ipsec,
    .close = close_ipsec,
    .prepare_key = rows_prepare_key,
    .free_key = rows_free_key,
    .run = ipsec_run,
};
