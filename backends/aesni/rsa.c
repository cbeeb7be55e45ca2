#include "backends/aesni/rsa.h"

#include "aesni/lanes/batch.h"

/* Tasks are sorted into lanes within a round. A longer one would fill lanes better only when
 * their sizes differ. */
enum { ROUND_TASKS = 16, MAX_POWERS = 2 };

struct aesni_rsa {
    struct bn_method method;
    struct bn_power_job jobs[ROUND_TASKS * MAX_POWERS];
    struct {
        _Alignas(64) bn_limb input[BN_MAX_LIMBS];
        bn_limb powers[MAX_POWERS][BN_MAX_LIMBS];
    } values[ROUND_TASKS];
    bn_limb combined[2 * BN_MAX_LIMBS];
    struct bn_batch batch;
};

/* RSA public and modexp use only the first power, which is then modulo n. */
struct rsa_key {
    struct bn_crt_key crt;
    struct bn_batch_modulus lane_moduli[MAX_POWERS];
};

enum { OPTION_RSA, OPTION_MUL, OPTION_REDUCE, OPTION_COUNT };
static const cb_option_help option_help[OPTION_COUNT] = {AESNI_RSA_OPTIONS};

static cb_status read_options(option_reader *reader, struct bn_method *method, enum bn_path *path) {
    *path = (enum bn_path)option_choice(reader, &option_help[OPTION_RSA], 0);
    method->multiplication =
        (enum bn_multiplication)option_choice(reader, &option_help[OPTION_MUL], 0);
    method->reduction = (enum bn_reduction)option_choice(reader, &option_help[OPTION_REDUCE], 0);
    if (reader->status != CB_OK) {
        return reader->status;
    }
    cb_error *error = reader->error;
    const bool names_a_single_kernel = option_text(reader, "mul") || option_text(reader, "reduce");
    const bool has_lanes = bn_widest_lanes(&method->allowed) != NULL;
    if (*path == BN_PATH_FASTEST && (names_a_single_kernel || !has_lanes)) {
        *path = BN_PATH_SINGLE;
    }
    if (names_a_single_kernel && *path != BN_PATH_SINGLE) {
        return cb_fail(error, CB_BAD_ARGUMENT, "mul and reduce do not apply to rsa=%s",
                       *path == BN_PATH_LANES ? "lanes" : "limbs");
    }
    if (*path == BN_PATH_LANES && !has_lanes) {
        return cb_unavailable(error, "rsa=lanes needs AVX2 and FMA, which this CPU or tier lacks",
                              "leave out rsa=lanes, or choose a higher tier");
    }
    if (*path == BN_PATH_LIMBS && !method->allowed.ifma) {
        return cb_unavailable(error, "rsa=limbs needs AVX-512 IFMA, which this CPU or tier lacks",
                              "leave out rsa=limbs, or choose a higher tier");
    }
    return CB_OK;
}

static void describe(cb_fact facts[AESNI_RSA_FACTS], const struct bn_method *method,
                     enum bn_path path) {
    const bool mulx = bn_has_mulx(&method->allowed);
    const bool ifma = method->allowed.ifma;
    const char *const paths[] = {ifma ? "lanes (IFMA), limbs (IFMA) or single"
                                      : "lanes (FMA) or single",
                                 ifma ? "lanes (IFMA)" : "lanes (FMA)", "limbs (IFMA)", "single"};
    const char *const multiplications[] = {mulx ? "rows (MULX/ADX)" : "rows (MUL)",
                                           "schoolbook (MUL)", "karatsuba (MUL)"};
    const char *const reductions[] = {mulx ? "words (MULX/ADX)" : "words (MUL)", "one-step"};
    facts[OPTION_RSA] = (cb_fact){"rsa", paths[path]};
    facts[OPTION_MUL] = (cb_fact){"mul", multiplications[method->multiplication]};
    facts[OPTION_REDUCE] = (cb_fact){"reduce", reductions[method->reduction]};
}

cb_status aesni_rsa_open(const struct x86_features *allowed, option_reader *reader,
                         struct aesni_rsa **rsa, cb_fact facts[AESNI_RSA_FACTS]) {
    struct bn_method method = {.allowed = *allowed};
    enum bn_path path = BN_PATH_SINGLE;
    const cb_status status = read_options(reader, &method, &path);
    if (status != CB_OK) {
        return status;
    }
    *rsa = aligned_alloc(_Alignof(struct aesni_rsa), sizeof **rsa);
    if (!*rsa) {
        return cb_fail(reader->error, CB_NO_MEMORY, "no memory for RSA's tables");
    }
    (*rsa)->method = method;
    bn_batch_init(&(*rsa)->batch, allowed, path);
    describe(facts, &method, path);
    return CB_OK;
}

void aesni_rsa_close(struct aesni_rsa *rsa) {
    free(rsa); /* every run has wiped what it used */
}

static void prepare_power(const struct aesni_rsa *rsa, struct bn_power_key *power,
                          struct bn_batch_modulus *lane_modulus, cb_bytes modulus,
                          cb_bytes exponent) {
    struct modulus m;
    modulus_init(&m, modulus);
    bn_power_key_init(power, &rsa->method, &m, exponent);
    bn_batch_modulus_init(lane_modulus, &rsa->batch, &m);
    cb_wipe(&m, sizeof m);
}

static cb_status prepare_private(const row_call *call, const cb_key_material *material,
                                 void *prepared) {
    struct rsa_key *key = prepared;
    prepare_power(call->context, &key->crt.p, &key->lane_moduli[0], material->p, material->dp);
    prepare_power(call->context, &key->crt.q, &key->lane_moduli[1], material->q, material->dq);
    bn_crt_set_q_inverse(&key->crt, material->qinv);
    return CB_OK;
}

static cb_status prepare_public(const row_call *call, const cb_key_material *material,
                                void *prepared) {
    struct rsa_key *key = prepared;
    prepare_power(call->context, &key->crt.p, &key->lane_moduli[0], material->n, material->e);
    return CB_OK;
}

static cb_status prepare_modexp(const row_call *call, const cb_key_material *material,
                                void *prepared) {
    struct rsa_key *key = prepared;
    prepare_power(call->context, &key->crt.p, &key->lane_moduli[0], material->n, material->d);
    return CB_OK;
}

/* Reads task i of a round, and queues its `powers` exponentiations. */
static void begin_task(struct aesni_rsa *rsa, size_t i, const cb_task *task, size_t powers) {
    const struct rsa_key *key = task->key;
    const size_t limbs = limbs_for_bytes(task->len);
    limbs_read(rsa->values[i].input, (cb_bytes){task->in, task->len});
    for (size_t power = 0; power < powers; power++) {
        rsa->jobs[i * powers + power] = (struct bn_power_job){
            .key = power == 0 ? &key->crt.p : &key->crt.q,
            .modulus = &key->lane_moduli[power],
            .base = {rsa->values[i].input, limbs},
            .result = rsa->values[i].powers[power],
        };
    }
}

static void finish_task(struct aesni_rsa *rsa, size_t i, const cb_task *task, size_t powers) {
    const struct rsa_key *key = task->key;
    const size_t p_limbs = key->crt.p.modulus.kernels.limbs;
    bn_limb *mod_p = rsa->values[i].powers[0];
    if (powers == 1) {
        limbs_write(mod_p, task->out, task->len);
    } else {
        const size_t q_limbs = key->crt.q.modulus.kernels.limbs;
        bn_limb *mod_q = rsa->values[i].powers[1];
        bn_crt_combine(rsa->combined, mod_p, mod_q, &key->crt);
        limbs_write(rsa->combined, task->out, task->len);
        bn_wipe(rsa->combined, p_limbs + q_limbs);
        bn_wipe(mod_q, q_limbs);
    }
    bn_wipe(mod_p, p_limbs);
    bn_wipe(rsa->values[i].input, limbs_for_bytes(task->len));
}

struct exponentiation {
    size_t powers; /* for each task */
    bool public_exponent;
};

static cb_status run(const row_call *call, cb_work *work) {
    struct aesni_rsa *rsa = call->context;
    const struct exponentiation *kind = call->detail;
    const size_t powers = kind->powers;
    uint64_t by_path[BN_PATH_COUNT] = {0};
    for (uint64_t done = 0; done < work->count; done += ROUND_TASKS) {
        const cb_task *tasks = work->tasks + done;
        const size_t count = work->count - done < ROUND_TASKS ? work->count - done : ROUND_TASKS;
        for (size_t i = 0; i < count; i++) {
            begin_task(rsa, i, &tasks[i], powers);
        }
        bn_batch_run(&rsa->batch, rsa->jobs, count * powers, kind->public_exponent, by_path);
        for (size_t i = 0; i < count; i++) {
            finish_task(rsa, i, &tasks[i], powers);
        }
    }
    cb_report_add(work->report, "powers_on_lanes", by_path[BN_PATH_LANES], work->count * powers);
    if (rsa->method.allowed.ifma) {
        cb_report_add(work->report, "powers_on_limbs", by_path[BN_PATH_LIMBS],
                      work->count * powers);
    }
    return CB_OK;
}

void aesni_add_rsa_rows(row_table *table, struct aesni_rsa *rsa) {
    static const key_type private_key = {sizeof(struct rsa_key), .prepare = prepare_private};
    static const key_type public_key = {sizeof(struct rsa_key), .prepare = prepare_public};
    static const key_type modexp_key = {sizeof(struct rsa_key), .prepare = prepare_modexp};
    static const struct exponentiation crt = {2, false}, plain = {1, true}, secret = {1, false};
    static const row rows[] = {
        {CB_CAP_RSA(CB_RSA_PRIVATE, CB_CAP_CONSTANT_TIME), &private_key, run, .detail = &crt},
        {CB_CAP_RSA(CB_RSA_PUBLIC, 0), &public_key, run, .detail = &plain},
        {CB_CAP_MODEXP(CB_CAP_CONSTANT_TIME | CB_CAP_ODD_MODULUS_ONLY), &modexp_key, run,
         .detail = &secret},
    };
    rows_add(table, rsa, rows, CB_COUNT(rows));
}
