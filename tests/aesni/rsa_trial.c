#include "tests/aesni/rsa_trial.h"

#include <stdlib.h>

void require(bool holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "expected: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

struct x86_features trial_features(const char *tier) {
    if (strcmp(tier, "baseline") == 0) {
        return (struct x86_features){0};
    }
    struct x86_features cpu = x86_detect();
    const bool wants_ifma = strcmp(tier, "ifma") == 0;
    if (!cpu.bmi2 || (wants_ifma && !cpu.ifma)) {
        exit(EXIT_SKIPPED);
    }
    cpu.ifma = wants_ifma;
    return cpu;
}

struct aesni_rsa *trial_open(const struct x86_features *allowed, char **settings, int count) {
    cb_option options[AESNI_RSA_FACTS];
    require(count <= AESNI_RSA_FACTS, "fewer options");
    for (int i = 0; i < count; i++) {
        char *value = settings[i];
        options[i].name = strsep(&value, "=");
        options[i].value = value;
    }
    struct aesni_rsa *rsa = NULL;
    cb_fact facts[AESNI_RSA_FACTS];
    cb_error error = {0};
    option_reader reader = {options, count, &error, CB_OK};
    const cb_status status = aesni_rsa_open(allowed, &reader, &rsa, facts);
    if (status == CB_UNAVAILABLE) {
        exit(EXIT_SKIPPED);
    }
    require(status == CB_OK, error.message);
    return rsa;
}

static void fill(void *bytes, size_t len, uint64_t *state) {
    for (size_t i = 0; i < len; i++) {
        *state = *state * 6364136223846793005U + 1;
        ((uint8_t *)bytes)[i] = (uint8_t)(*state >> 56);
    }
}

static void make_modulus(uint8_t *number, size_t len) {
    number[0] |= 0x80;
    number[len - 1] |= 1;
}

void trial_fill(struct trial *trial, uint32_t algorithm, size_t p_len, size_t q_len,
                size_t exponent_len, size_t count) {
    uint64_t state = p_len;
    memset(trial, 0, sizeof *trial);
    trial->algorithm = algorithm;
    trial->p_len = p_len;
    trial->q_len = q_len;
    trial->exponent_len = exponent_len;
    trial->count = count;
    fill(&trial->secret, sizeof trial->secret, &state);
    fill(trial->n, sizeof trial->n, &state);
    fill(trial->e, sizeof trial->e, &state);
    make_modulus(trial->secret.p, p_len);
    make_modulus(trial->secret.q, q_len);
    make_modulus(trial->n, p_len + q_len);
    trial->secret.q_inverse[0] = 0; /* below p */
}

void trial_run(struct aesni_rsa *rsa, struct trial *trial) {
    const size_t len = trial->p_len + trial->q_len;
    const cb_op op = CB_OP(trial->algorithm, 8 * len);
    const cb_key_material material = {
        .n = {trial->n, len},
        .e = {trial->e, trial->exponent_len},
        .d = {trial->secret.private_exponents[0], trial->exponent_len},
        .p = {trial->secret.p, trial->p_len},
        .q = {trial->secret.q, trial->q_len},
        .dp = {trial->secret.private_exponents[0], trial->exponent_len},
        .dq = {trial->secret.private_exponents[1], trial->exponent_len},
        .qinv = {trial->secret.q_inverse, trial->p_len},
    };
    void *key = NULL;
    static row_table table; /* a backend has it in its instance, so it must not count as stack */
    memset(&table, 0, sizeof table);
    aesni_add_rsa_rows(&table, rsa);
    require(rows_prepare_key(&table, op, &material, &key, NULL) == CB_OK && key, "a prepared key");
    cb_task tasks[TRIAL_TASKS];
    for (size_t i = 0; i < trial->count; i++) {
        tasks[i] =
            (cb_task){.key = key, .in = trial->secret.in[i], .out = trial->out[i], .len = len};
    }
    rows_run(&table, &(cb_work){.op = op, .tasks = tasks, .count = trial->count}, NULL);
    rows_free_key(&table, op, key);
}
