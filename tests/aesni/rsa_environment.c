/* What the arithmetic asks of its caller's thread, and what it leaves behind.
 *
 *     rsa-environment TIER floating-point|stack|lanes [name=value ...] */
#include "aesni/lanes/lanes.h"
#include "tests/aesni/rsa_trial.h"

#include <stdlib.h>
#include <ucontext.h>
#include <xmmintrin.h>

static struct x86_features cpu;
static struct aesni_rsa *rsa;
static struct trial trial, expected;

static const uint32_t algorithms[] = {CB_RSA_PRIVATE, CB_RSA_PUBLIC, CB_MODEXP};
static const size_t prime_lens[][2] = {{32, 48}, {64, 64}, {128, 129}, {1004, 20}};

enum { DENORMALS_ARE_ZERO = 0x40 };

/* The answers must be the integer kernels', whatever the state. An exception would end the run. */
static void check_floating_point(void) {
    const unsigned usual = _mm_getcsr();
    const unsigned states[] = {
        _MM_MASK_MASK,
        _MM_MASK_MASK | _MM_ROUND_DOWN,
        _MM_MASK_MASK | _MM_ROUND_UP | _MM_EXCEPT_MASK,
        _MM_MASK_MASK | _MM_ROUND_TOWARD_ZERO | _MM_FLUSH_ZERO_ON | DENORMALS_ARE_ZERO,
        0, /* every exception traps */
    };
    struct aesni_rsa *integers = trial_open(&(struct x86_features){0}, NULL, 0);
    for (size_t i = 0; i < CB_COUNT(algorithms) * CB_COUNT(prime_lens); i++) {
        const size_t *lens = prime_lens[i / CB_COUNT(algorithms)];
        trial_fill(&expected, algorithms[i % CB_COUNT(algorithms)], lens[0], lens[1], 1, 3);
        trial = expected;
        trial_run(integers, &expected);
        for (size_t state = 0; state < CB_COUNT(states); state++) {
            memset(trial.out, 0, sizeof trial.out);
            _mm_setcsr(states[state]);
            trial_run(rsa, &trial);
            const unsigned afterwards = _mm_getcsr();
            _mm_setcsr(usual);
            require(afterwards == states[state], "MXCSR as it was");
            require(memcmp(trial.out, expected.out, sizeof trial.out) == 0, "the right answers");
        }
    }
    aesni_rsa_close(integers);
}

static void run_every_shape(void) {
    for (size_t i = 0; i < CB_COUNT(algorithms) * CB_COUNT(prime_lens); i++) {
        const size_t *lens = prime_lens[i / CB_COUNT(algorithms)];
        trial_fill(&trial, algorithms[i % CB_COUNT(algorithms)], lens[0], lens[1], 2, 3);
        trial_run(rsa, &trial);
    }
}

/* Prints how many bytes of a coroutine's stack were written to. */
static void measure_stack(void) {
    enum { PAINT = 0xa5 };
    static uint8_t stack[256 * 1024];
    ucontext_t caller;
    ucontext_t coroutine;
    run_every_shape(); /* the dynamic linker's own use is not ours */
    memset(stack, PAINT, sizeof stack);
    require(getcontext(&coroutine) == 0, "a context");
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, run_every_shape, 0);
    require(swapcontext(&caller, &coroutine) == 0, "a coroutine");
    size_t untouched = 0;
    while (untouched < sizeof stack && stack[untouched] == PAINT) {
        untouched++;
    }
    printf("%zu\n", sizeof stack - untouched);
}

static bool all_zero(const void *start, const void *end) {
    const uint8_t *at = start;
    while (at != end && *at == 0) {
        at++;
    }
    return at == end;
}

/* Through the lanes' own interface: no operand is denormal, and the wipes leave no secret. */
static void check_lanes(const struct bn_lane_kind *kind, size_t len) {
    static struct modulus modulus;
    static struct bn_lane_modulus prepared;
    static struct bn_lanes lanes;
    static struct bn_lane_table table;
    static struct bn_lane_number value;
    static bn_limb result[BN_MAX_LIMBS];
    trial_fill(&trial, CB_MODEXP, len / 2, len / 2, 0, 0);
    modulus_init(&modulus, (cb_bytes){trial.n, len});
    bn_lane_modulus_init(&prepared, kind, &modulus, len);
    if (!prepared.size) {
        require(kind != bn_widest_lanes(&cpu), "the widest lanes to hold any modulus");
        return;
    }
    const size_t limbs = modulus.limbs;
    const struct bn_number numbers[] = {
        {modulus.one, 0}, {modulus.one, 1}, {modulus.one, limbs}, {modulus.value, limbs}};
    const struct bn_number exponents[] = {numbers[0], numbers[1], numbers[1], numbers[1]};
    const struct bn_lane_modulus *const moduli[] = {&prepared, &prepared, &prepared, &prepared};

    bn_lanes_begin(&lanes, moduli, kind->lanes < CB_COUNT(moduli) ? kind->lanes : CB_COUNT(moduli));
    bn_lanes_load(&lanes, value.words, numbers);
    bn_lanes_power(&lanes, value.words, value.words, exponents, BN_LIMB_BITS, &table);
    bn_lanes_store(&lanes, (bn_limb *const[BN_MAX_LANES]){result}, (size_t[BN_MAX_LANES]){limbs},
                   value.words);
    const unsigned exceptions = _mm_getcsr() & _MM_EXCEPT_MASK;
    bn_lanes_end(&lanes);

    require(result[0] == 1 && all_zero(result + 1, result + limbs), "0^0 = 1");
    require(exceptions == (kind == &bn_fma_lanes ? _MM_EXCEPT_INEXACT : 0),
            "no exception but FMA's rounding");
    require(all_zero(lanes.room, &lanes + 1), "wiped lanes");
    require(all_zero(&table, &table + 1), "a wiped table");
}

int main(int argc, char **argv) {
    require(argc >= 3, "a tier and what to check");
    cpu = trial_features(argv[1]);
    rsa = trial_open(&cpu, argv + 3, argc - 3);
    if (strcmp(argv[2], "floating-point") == 0) {
        check_floating_point();
    } else if (strcmp(argv[2], "stack") == 0) {
        measure_stack();
    } else {
        for (size_t len = 32; len <= CB_MAX_NUMBER_BYTES; len *= 2) {
            check_lanes(bn_widest_lanes(&cpu), len);
            if (cpu.ifma) {
                check_lanes(&bn_ifma_limbs_x1, len);
                check_lanes(&bn_ifma_limbs_x2, len);
            }
        }
    }
    aesni_rsa_close(rsa);
    return 0;
}
