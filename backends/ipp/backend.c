/* Intel IPP cryptography (the Intel Cryptography Primitives Library), linked statically. */
#include "adapter.h"
#include "backends/options.h"
#include "curves.h"

#define SMALLEST_MODULUS_BITS 8

typedef struct ipp_instance {
    row_table table;
    bool multi_buffer;
    ipp_lane_policy lanes;
    ipp_curves curves;
    ipp_key memory; /* of the curve and of ML-KEM */
    bool runs_small_moduli, shows_faults;
    char library[96];
    char code_path[8];
    cb_fact facts[4];
} ipp_instance;

/* IPP's dispatch tables are global, so they are filled before any thread can open the backend. */
__attribute__((constructor)) static void choose_code_path(void) {
    (void)ippcpInit();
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

static cb_status prepare_numbers(const row_call *call, const cb_key_material *material,
                                 void *prepared) {
    const ipp_instance *self = call->context;
    ipp_key *key = prepared;
    const char *refusal = ipp_key_refusal(call->op, material);
    if (refusal) {
        return cb_fail(call->error, CB_UNSUPPORTED, "%s", refusal);
    }
    key->shows_faults = self->shows_faults;
    const IppStatus status =
        self->multi_buffer ? ipp_prepare_lane(key, call->op, material) : ippStsNoErr;
    if (status != ippStsNoErr) {
        return ipp_outcome(call, status);
    }
    const char *fault = known_fault(self, call->op, material);
    if (fault) {
        return key->lane ? CB_OK : cb_fail(call->error, CB_UNSUPPORTED, "%s", fault);
    }
    return ipp_outcome(call, ipp_prepare_public_key(key, call->op, material));
}

static cb_status run_numbers(const row_call *call, cb_work *work) {
    ipp_instance *self = call->context;
    if (self->multi_buffer) {
        return ipp_outcome(call, ipp_run_multi_buffer(&self->lanes, work));
    }
    IppStatus status = ippStsNoErr;
    for (uint64_t i = 0; i < work->count && status == ippStsNoErr; i++) {
        status = ipp_run_public_key(&work->tasks[i]);
    }
    return ipp_outcome(call, status);
}

static const key_type numbers = {sizeof(ipp_key), prepare_numbers, ipp_release_key};

/* IPP's numbers drop their leading zero words, so RSA and modexp are not strictly constant-time. */
static const row number_rows[] = {
    {CB_CAP_RSA(CB_RSA_PRIVATE, 0), &numbers, .run = run_numbers},
    {CB_CAP_RSA(CB_RSA_PUBLIC, 0), &numbers, .run = run_numbers},
    {CB_CAP_RANGE(CB_MODEXP, SMALLEST_MODULUS_BITS, CB_MAX_NUMBER_BITS, 1, CB_CAP_ODD_MODULUS_ONLY),
     &numbers, .run = run_numbers},
};

static void list_facts(ipp_instance *self) {
    const CryptoLibraryVersion *version = cryptoGetLibVersion();
    (void)snprintf(self->library, sizeof self->library, "Intel IPP cryptography %s (%d.%d.%d)",
                   IPP_PACKAGE_VERSION, version->major, version->minor, version->patch);
    (void)snprintf(self->code_path, sizeof self->code_path, "%.4s", version->targetCpu);
    self->facts[0] = (cb_fact){"library", self->library};
    self->facts[1] = (cb_fact){"code_path", self->code_path};
    self->facts[2] = (cb_fact){"rsa", self->multi_buffer ? "multi-buffer" : "single-buffer"};
    self->facts[3] =
        (cb_fact){"p256", self->curves.p256_in_lanes ? "multi-buffer" : "single-buffer"};
}

enum { OPTION_RSA, OPTION_FAULTS, OPTION_SMALL_MODULI, OPTION_P256 };
enum { AUTO, SINGLE, MULTI };
static const cb_option_help option_help[] = {
    {"rsa", "auto|single|multi", "multi is crypto_mb's eight lanes, on IFMA (default: auto)"},
    {"faults", "avoid|show", "show lets IPP's known wrong answers through (default: avoid)"},
    {"small-moduli", "decline|run",
     "run shows only the fault at 193 to 512 bits (default: decline)"},
    {"p256", "auto|single|multi", "as rsa, for P-256 and ECDSA (default: auto)"},
};

static void close_ipp(void *instance) {
    ipp_release_key(NULL, &((ipp_instance *)instance)->memory);
    free(instance);
}

static IppStatus add_rows(ipp_instance *self) {
    ipp_add_symmetric_rows(&self->table);
    rows_add(&self->table, self, number_rows, CB_COUNT(number_rows));
    IPP_TRY(ipp_add_curve_rows(&self->table, &self->curves, &self->memory));
    return ipp_add_ml_kem_rows(&self->table, &self->memory);
}

static cb_status open_ipp(const cb_option *options, uint64_t option_count, cb_info *info,
                          void **instance, cb_error *error) {
    option_reader reader = {options, option_count, error, CB_OK};
    const int rsa = option_choice(&reader, &option_help[OPTION_RSA], AUTO);
    const int p256 = option_choice(&reader, &option_help[OPTION_P256], AUTO);
    const bool shows_faults = option_choice(&reader, &option_help[OPTION_FAULTS], 0);
    const bool runs_small_moduli = option_choice(&reader, &option_help[OPTION_SMALL_MODULI], 0);
    if (reader.status != CB_OK) {
        return reader.status;
    }
    if (!__builtin_cpu_supports("sse4.2")) {
        return cb_unavailable(error, "Intel IPP needs a CPU with SSE4.2", "use a newer CPU");
    }
    if (rsa == MULTI && !ipp_multi_buffer_applies()) {
        return cb_unavailable(error, "crypto_mb needs a CPU with IFMA", "use rsa=auto");
    }
    if (p256 == MULTI && !ipp_p256_has_lanes()) {
        return cb_unavailable(error, "crypto_mb needs a CPU with IFMA", "use p256=auto");
    }
    ipp_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the ipp backend");
    }
    self->multi_buffer = rsa != SINGLE && ipp_multi_buffer_applies();
    self->lanes.always = rsa == MULTI;
    self->shows_faults = self->curves.shows_faults = shows_faults;
    self->runs_small_moduli = shows_faults || runs_small_moduli;
    self->curves.p256_in_lanes = p256 != SINGLE && ipp_p256_has_lanes();
    self->curves.always_in_lanes = p256 == MULTI;
    list_facts(self);
    const IppStatus status = add_rows(self);
    if (status != ippStsNoErr) {
        close_ipp(self);
        return ipp_outcome(&(row_call){.error = error}, status);
    }
    rows_declare(&self->table, info);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    *instance = self;
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "ipp",
    .summary = "Intel IPP cryptography",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_ipp,
    .close = close_ipp,
    ROW_CALLS,
};
