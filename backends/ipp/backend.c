/* Intel IPP cryptography (the Intel Cryptography Primitives Library), linked statically. */
#include "adapter.h"

#include <stdlib.h>

#define CAPABILITY_COUNT 14
#define SMALLEST_MODULUS_BITS 8

typedef struct ipp_instance {
    bool multi_buffer;
    ipp_lane_policy lanes;
    bool runs_small_moduli, shows_faults;
    char library[96];
    char code_path[8];
    cb_capability capabilities[CAPABILITY_COUNT];
    cb_fact facts[3];
} ipp_instance;

/* IPP's dispatch tables are global, so they are filled before any thread can open the backend. */
__attribute__((constructor)) static void choose_code_path(void) {
    (void)ippcpInit();
}

static bool is_public_key(cb_op op) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    return algorithm == CB_RSA_PRIVATE || algorithm == CB_RSA_PUBLIC || algorithm == CB_MODEXP;
}

static cb_status outcome(IppStatus status, cb_error *error) {
    if (status == ippStsNoErr) {
        return CB_OK;
    }
    return cb_fail(error, status == ippStsNoMemErr ? CB_NO_MEMORY : CB_DEVICE_ERROR,
                   "IPP failed: %s", ippcpGetStatusString(status));
}

static uint64_t words_in(cb_bytes number) {
    return (number.len + 7) / 8;
}

static bool squares_wrongly(cb_bytes modulus) {
    return words_in(modulus) >= 4 && words_in(modulus) <= 8;
}

/* IPP's single-buffer code loses carries when it squares 4 to 8 words, and when it multiplies
 * unequal numbers of 9 words or more, as the CRT's last step does. NULL if the key meets neither.
 */
static const char *known_fault(const ipp_instance *self, cb_op op, const cb_key_material *key) {
    const bool is_private = CB_OP_ALGORITHM(op) == CB_RSA_PRIVATE;
    if (!self->runs_small_moduli && (is_private ? squares_wrongly(key->p) || squares_wrongly(key->q)
                                                : squares_wrongly(key->n))) {
        return "IPP gives wrong answers for some inputs with a modulus or prime of 193 to 512 bits";
    }
    if (!self->shows_faults && is_private && words_in(key->p) != words_in(key->q) &&
        words_in(key->p) > 8 && words_in(key->q) > 8) {
        return "IPP gives wrong answers for some inputs with long primes of unequal length";
    }
    return NULL;
}

static cb_status fill_key(const ipp_instance *self, ipp_key *key, cb_op op,
                          const cb_key_material *material, cb_error *error) {
    if (!is_public_key(op)) {
        return outcome(ipp_prepare_symmetric(key, op, material->secret), error);
    }
    const char *objection = ipp_objection(op, material);
    if (objection) {
        return cb_fail(error, CB_UNSUPPORTED, "%s", objection);
    }
    key->shows_faults = self->shows_faults;
    const IppStatus status = self->multi_buffer ? ipp_prepare_lane(key, op, material) : ippStsNoErr;
    if (status != ippStsNoErr) {
        return outcome(status, error);
    }
    const char *fault = known_fault(self, op, material);
    if (fault) {
        return key->lane ? CB_OK : cb_fail(error, CB_UNSUPPORTED, "%s", fault);
    }
    return outcome(ipp_prepare_public_key(key, op, material), error);
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material,
                             void **prepared, cb_error *error) {
    ipp_key *key = calloc(1, sizeof *key);
    if (!key) {
        return outcome(ippStsNoMemErr, error);
    }
    const cb_status status = fill_key(instance, key, op, material, error);
    if (status == CB_OK) {
        *prepared = key;
    } else {
        ipp_free_key(key);
    }
    return status;
}

static void free_key(void *instance, cb_op op, void *key) {
    (void)instance;
    (void)op;
    ipp_free_key(key);
}

static cb_status run(void *instance, cb_work *work, cb_error *error) {
    ipp_instance *self = instance;
    const bool public_key = is_public_key(work->op);
    if (self->multi_buffer && public_key) {
        return outcome(ipp_run_multi_buffer(&self->lanes, work), error);
    }
    IppStatus status = ippStsNoErr;
    for (uint64_t i = 0; i < work->count && status == ippStsNoErr; i++) {
        cb_task *task = &work->tasks[i];
        status = public_key ? ipp_run_public_key(task) : ipp_run_symmetric(work->op, task);
    }
    return outcome(status, error);
}

/* IPP's numbers drop their leading zero words, so RSA and modexp are not strictly constant-time. */
static void list_capabilities(ipp_instance *self) {
    const Ipp64u instructions = ippCPUID_AES | ippCPUID_CLMUL;
    const uint32_t aes =
        (ippcpGetEnabledCpuFeatures() & instructions) == instructions ? CB_CAP_CONSTANT_TIME : 0;
    const cb_capability list[] = {
        CB_CAP_AES_UNAUTHENTICATED(aes),
        CB_CAP_AES(CB_AES_GCM_ENC, aes),
        CB_CAP_AES(CB_AES_GCM_DEC, aes),
        CB_CAP_HASH(CB_SHA1, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_SHA256, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_HMAC_SHA1, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_HMAC_SHA256, CB_CAP_CONSTANT_TIME),
        CB_CAP_RSA(CB_RSA_PRIVATE, 0),
        CB_CAP_RSA(CB_RSA_PUBLIC, 0),
        CB_CAP_RANGE(CB_MODEXP, SMALLEST_MODULUS_BITS, CB_MAX_NUMBER_BITS, 1,
                     CB_CAP_ODD_MODULUS_ONLY),
    };
    _Static_assert(sizeof list == sizeof self->capabilities, "CAPABILITY_COUNT is out of date");
    memcpy(self->capabilities, list, sizeof list);
}

static void list_facts(ipp_instance *self) {
    const CryptoLibraryVersion *version = cryptoGetLibVersion();
    (void)snprintf(self->library, sizeof self->library, "Intel IPP cryptography %s (%d.%d.%d)",
                   IPP_PACKAGE_VERSION, version->major, version->minor, version->patch);
    (void)snprintf(self->code_path, sizeof self->code_path, "%.4s", version->targetCpu);
    self->facts[0] = (cb_fact){"library", self->library};
    self->facts[1] = (cb_fact){"code_path", self->code_path};
    self->facts[2] = (cb_fact){"rsa", self->multi_buffer ? "multi-buffer" : "single-buffer"};
}

static cb_status open_ipp(const cb_option *options, uint64_t option_count, cb_info *info,
                          void **instance, cb_error *error) {
    const char *rsa = cb_option_value(options, option_count, "rsa", "auto");
    const bool single = strcmp(rsa, "single") == 0, multi = strcmp(rsa, "multi") == 0;
    if (!single && !multi && strcmp(rsa, "auto") != 0) {
        return cb_fail(error, CB_BAD_ARGUMENT, "rsa must be auto, single or multi, not '%s'", rsa);
    }
    const char *faults = cb_option_value(options, option_count, "faults", "avoid");
    if (strcmp(faults, "avoid") != 0 && strcmp(faults, "show") != 0) {
        return cb_fail(error, CB_BAD_ARGUMENT, "faults must be avoid or show, not '%s'", faults);
    }
    const char *small = cb_option_value(options, option_count, "small-moduli", "decline");
    if (strcmp(small, "decline") != 0 && strcmp(small, "run") != 0) {
        return cb_fail(error, CB_BAD_ARGUMENT, "small-moduli must be decline or run, not '%s'",
                       small);
    }
    if (!__builtin_cpu_supports("sse4.2")) {
        return cb_unavailable(error, "Intel IPP needs a CPU with SSE4.2", "use a newer CPU");
    }
    if (multi && !ipp_multi_buffer_applies()) {
        return cb_unavailable(error, "crypto_mb needs a CPU with IFMA", "use rsa=auto");
    }
    ipp_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the ipp backend");
    }
    self->multi_buffer = !single && ipp_multi_buffer_applies();
    self->lanes.always = multi;
    self->shows_faults = strcmp(faults, "show") == 0;
    self->runs_small_moduli = self->shows_faults || strcmp(small, "run") == 0;
    list_capabilities(self);
    list_facts(self);
    info->capabilities = self->capabilities;
    info->capability_count = CB_COUNT(self->capabilities);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    *instance = self;
    return CB_OK;
}

static const cb_option_help option_help[] = {
    {"rsa", "auto|single|multi", "multi is crypto_mb's eight lanes, on IFMA (default: auto)"},
    {"faults", "avoid|show", "show lets IPP's known wrong answers through (default: avoid)"},
    {"small-moduli", "decline|run",
     "run shows only the fault at 193 to 512 bits (default: decline)"},
};

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "ipp",
    .summary = "Intel IPP cryptography",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_ipp,
    .close = free,
    .prepare_key = prepare_key,
    .free_key = free_key,
    .run = run,
};
