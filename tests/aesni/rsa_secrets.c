/* For Valgrind, which reports any branch or address that depends on what is marked undefined.
 *
 *     rsa-secrets TIER secrets|public-exponent [name=value ...]
 *
 * "public-exponent" marks RSA's e, on which the public operation does branch. IFMA is the
 * vector layer's plain C here. */
#include "tests/aesni/rsa_trial.h"

#include <valgrind/memcheck.h>

static struct trial trial;

/* Bytes of p, q and the exponents: every width of block and size of the lanes, and wide windows. */
static const size_t shapes[][3] = {{32, 32, 32},  {48, 64, 24},  {65, 96, 2},  {128, 160, 1},
                                   {192, 256, 1}, {384, 512, 1}, {768, 20, 1}, {20, 1004, 1}};

/* Otherwise the marks might have been lost on the way, and silence would prove nothing. */
static void require_marked_output(void) {
    uint8_t undefined_bits = 0;
    const uint8_t *last = &trial.out[0][trial.p_len + trial.q_len - 1];
    require(VALGRIND_GET_VBITS(last, &undefined_bits, 1) == 1, "to run under Valgrind");
    require(undefined_bits != 0, "an output that depends on the secrets");
}

static void run_with_secrets_marked(struct aesni_rsa *rsa, uint32_t algorithm,
                                    const size_t shape[3]) {
    trial_fill(&trial, algorithm, shape[0], shape[1], shape[2], 1);
    VALGRIND_MAKE_MEM_UNDEFINED(&trial.secret, sizeof trial.secret);
    trial_run(rsa, &trial);
    require_marked_output();
}

int main(int argc, char **argv) {
    require(argc >= 3, "a tier and what to mark");
    struct x86_features allowed = trial_features(argv[1]);
    allowed.adx = allowed.bmi2; /* Valgrind hides it, but executes it */
    struct aesni_rsa *rsa = trial_open(&allowed, argv + 3, argc - 3);
    if (strcmp(argv[2], "public-exponent") == 0) {
        trial_fill(&trial, CB_RSA_PUBLIC, 32, 32, 3, 1);
        VALGRIND_MAKE_MEM_UNDEFINED(trial.e, sizeof trial.e);
        trial_run(rsa, &trial);
    } else {
        for (size_t i = 0; i < CB_COUNT(shapes); i++) {
            run_with_secrets_marked(rsa, CB_RSA_PRIVATE, shapes[i]);
        }
        run_with_secrets_marked(rsa, CB_MODEXP, shapes[0]);
        run_with_secrets_marked(rsa, CB_RSA_PUBLIC, shapes[1]);
    }
    aesni_rsa_close(rsa);
    return 0;
}
