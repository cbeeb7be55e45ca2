/* Intel's Multi-Buffer Crypto for IPsec library. */
#include "adapter.h"

#include <stdlib.h>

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

typedef struct ipsec_instance {
    ipsec_manager managers[CB_COUNT(kinds)];
    int manager_count;
    ipsec_race *race; /* NULL if there is only one manager */
    char library[48];
    cb_fact facts[2];
} ipsec_instance;

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material,
                             void **prepared, cb_error *error) {
    const ipsec_instance *self = instance;
    ipsec_key *key = aligned_alloc(alignof(ipsec_key), sizeof *key);
    if (!key) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for an ipsec-mb key");
    }
    if (ipsec_is_direct(op)) {
        for (int i = 0; i < self->manager_count; i++) {
            ipsec_prepare_gcm_key(&self->managers[i], op, material->secret, key);
        }
    } else {
        ipsec_prepare_job_key(self->managers[0].state, op, material->secret, key);
    }
    *prepared = key;
    return CB_OK;
}

static void free_key(void *instance, cb_op op, void *key) {
    (void)instance;
    (void)op;
    cb_wipe(key, sizeof(ipsec_key));
    free(key);
}

static cb_status run(void *instance, cb_work *work, cb_error *error) {
    ipsec_instance *self = instance;
    ipsec_manager *manager = self->race ? ipsec_race_winner(self->race, work) : self->managers;
    if (!ipsec_run(manager, work->op, work->tasks, work->count)) {
        return cb_fail(error, CB_DEVICE_ERROR, "ipsec-mb did not complete a job: %s",
                       imb_get_strerror(imb_get_errno(manager->state)));
    }
    const uint32_t algorithm = CB_OP_ALGORITHM(work->op);
    for (uint64_t i = 0;
         (algorithm == CB_HMAC_SHA1 || algorithm == CB_HMAC_SHA256) && i < work->count; i++) {
        if (work->tasks[i].status == CB_UNSUPPORTED) {
            cb_fail(error, CB_UNSUPPORTED, "ipsec-mb has no HMAC of an empty message");
        }
    }
    cb_report_add(work->report, manager->counter, work->count, 0);
    return CB_OK;
}

static void close_ipsec(void *instance) {
    ipsec_instance *self = instance;
    for (int i = 0; i < self->manager_count; i++) {
        free_mb_mgr(self->managers[i].state);
    }
    free(self->race);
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
    if (!known && strcmp(wanted, "avx") == 0) {
        return cb_unavailable(error, "ipsec-mb has had no avx manager since version 2.0",
                              "use manager=sse or manager=avx2");
    }
    if (!known) {
        return cb_fail(error, CB_BAD_ARGUMENT,
                       "manager must be auto, sse, avx, avx2 or avx512, not '%s'", wanted);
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
        self->race = ipsec_race_new(self->managers, self->manager_count);
        if (!self->race) {
            return cb_fail(error, CB_NO_MEMORY, "no memory to compare ipsec-mb's managers");
        }
    }
    return CB_OK;
}

static const cb_capability capabilities[] = {
    CB_CAP_AES_UNAUTHENTICATED(CB_CAP_CONSTANT_TIME),
    CB_CAP_AES(CB_AES_GCM_ENC, CB_CAP_CONSTANT_TIME),
    CB_CAP_AES(CB_AES_GCM_DEC, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_GHASH, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_SHA1, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_SHA256, CB_CAP_CONSTANT_TIME),
    {.algorithm = CB_HMAC_SHA1, .flags = CB_CAP_CONSTANT_TIME, .max_len = MAX_LANE_BYTES},
    {.algorithm = CB_HMAC_SHA256, .flags = CB_CAP_CONSTANT_TIME, .max_len = MAX_LANE_BYTES},
};

static cb_status open_ipsec(const cb_option *options, uint64_t option_count, cb_info *info,
                            void **instance, cb_error *error) {
    const char *wanted = cb_option_value(options, option_count, "manager", "auto");
    ipsec_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the ipsec-mb backend");
    }
    const cb_status status = start_managers(self, wanted, error);
    if (status != CB_OK) {
        close_ipsec(self);
        return status;
    }
    (void)snprintf(self->library, sizeof self->library, "intel-ipsec-mb %s", imb_get_version_str());
    self->facts[0] = (cb_fact){"library", self->library};
    self->facts[1] = (cb_fact){"manager", wanted};
    info->capabilities = capabilities;
    info->capability_count = CB_COUNT(capabilities);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    *instance = self;
    return CB_OK;
}

static const cb_option_help option_help[] = {
    {"manager", "auto|sse|avx|avx2|avx512",
     "the instruction set; auto times each, for every shape of batch (default: auto)"},
};

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "ipsec-mb",
    .summary = "Intel's multi-buffer library for IPsec",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_ipsec,
    .close = close_ipsec,
    .prepare_key = prepare_key,
    .free_key = free_key,
    .run = run,
};
