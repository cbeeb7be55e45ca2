/* The aesni backend: chooses a tier, declares what it can do there, and hands work on. */
#include "aesni/isa.h"
#include "backends/aesni/choice.h"
#include "backends/aesni/rsa.h"
#include "backends/aesni/symmetric.h"

#include <cipherbed/backend.h>
#include <stdlib.h>

struct instance {
    struct aesni_symmetric symmetric;
    struct aesni_rsa *rsa;
    cb_fact facts[1 + AESNI_RSA_FACTS];
};

enum { ISA, GCM_REDUCE, LANES };
static const cb_option_help option_help[] = {
    {"isa", "auto|sse|avx2|vaes|avx512",
     "instruction-set tier (default auto: the highest the CPU has)"},
    {"gcm-reduce", "clmul|shift", "GHASH reduces by multiplying (default) or by shifts and XORs"},
    {"lanes", "auto|16|32", "with AVX-512, messages at once in CBC encryption and the hashes"},
    AESNI_RSA_OPTIONS,
};

enum { CAPABILITIES_NEEDING_SHA = 4 }; /* the last ones */
static const cb_capability capabilities[] = {
    CB_CAP_AES_UNAUTHENTICATED(CB_CAP_CONSTANT_TIME),
    CB_CAP_AES(CB_AES_GCM_ENC, CB_CAP_CONSTANT_TIME),
    CB_CAP_AES(CB_AES_GCM_DEC, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_GHASH, CB_CAP_CONSTANT_TIME),
    CB_CAP_RSA(CB_RSA_PRIVATE, CB_CAP_CONSTANT_TIME),
    CB_CAP_RSA(CB_RSA_PUBLIC, 0),
    CB_CAP_MODEXP(CB_CAP_CONSTANT_TIME | CB_CAP_ODD_MODULUS_ONLY),
    CB_CAP_HASH(CB_SHA1, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_SHA256, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_HMAC_SHA1, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_HMAC_SHA256, CB_CAP_CONSTANT_TIME),
};

/* The highest that runs, or else the lowest. */
static enum x86_tier highest_tier(const struct x86_features *cpu) {
    enum x86_tier tier = X86_TIER_COUNT - 1;
    while (tier > X86_SSE && x86_tier_lacks(tier, cpu)) {
        tier--;
    }
    return tier;
}

static cb_status open_backend(const cb_option *options, uint64_t option_count, cb_info *info,
                              void **instance, cb_error *error) {
    const struct x86_features cpu = x86_detect();
    int isa = 0, reduction = 0, lanes = 0;
    if (!read_choice(&option_help[ISA], options, option_count, &isa, error) ||
        !read_choice(&option_help[GCM_REDUCE], options, option_count, &reduction, error) ||
        !read_choice(&option_help[LANES], options, option_count, &lanes, error)) {
        return CB_BAD_ARGUMENT;
    }
    const enum x86_tier tier = isa ? (enum x86_tier)(isa - 1) : highest_tier(&cpu);
    const char *lacking = x86_tier_lacks(tier, &cpu);
    if (lacking) {
        char reason[64];
        (void)snprintf(reason, sizeof reason, "this CPU does not offer %s", lacking);
        return cb_unavailable(error, reason,
                              x86_tier_lacks(X86_SSE, &cpu)
                                  ? "use a newer CPU, or let the virtual machine see its features"
                                  : "leave out isa=, or choose a lower tier");
    }

    struct instance *self = malloc(sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the backend");
    }
    *self = (struct instance){
        .symmetric =
            aesni_symmetric_choose(tier, &cpu, reduction ? BY_SHIFTS : BY_CLMUL, 16 * lanes),
        .facts = {{"isa", x86_tier_name(tier)}},
    };
    const struct x86_features allowed = x86_tier_limit(tier, cpu);
    const cb_status status =
        aesni_rsa_open(&allowed, options, option_count, &self->rsa, &self->facts[1], error);
    if (status != CB_OK) {
        free(self);
        return status;
    }
    info->capabilities = capabilities;
    info->capability_count = CB_COUNT(capabilities) - (cpu.sha ? 0 : CAPABILITIES_NEEDING_SHA);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    *instance = self;
    return CB_OK;
}

static void close_backend(void *instance) {
    struct instance *self = instance;
    aesni_rsa_close(self->rsa);
    free(self);
}

static bool is_modular(cb_op op) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    return algorithm == CB_RSA_PRIVATE || algorithm == CB_RSA_PUBLIC || algorithm == CB_MODEXP;
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material, void **key,
                             cb_error *error) {
    const struct instance *self = instance;
    if (is_modular(op)) {
        return aesni_rsa_prepare(self->rsa, op, material, key, error);
    }
    return aesni_symmetric_prepare(&self->symmetric, op, material->secret, key, error);
}

static void free_key(void *instance, cb_op op, void *key) {
    (void)instance;
    if (is_modular(op)) {
        aesni_rsa_free(key);
    } else {
        aesni_symmetric_free(op, key);
    }
}

static cb_status run(void *instance, cb_work *work, cb_error *error) {
    (void)error;
    const struct instance *self = instance;
    if (is_modular(work->op)) {
        aesni_rsa_run(self->rsa, work);
    } else {
        aesni_symmetric_run(&self->symmetric, work);
    }
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "aesni",
    .summary = "tuned x86-64 code: AES-NI, VAES, SHA-NI, MULX, FMA and AVX-512 with IFMA",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_backend,
    .close = close_backend,
    .prepare_key = prepare_key,
    .free_key = free_key,
    .run = run,
};
