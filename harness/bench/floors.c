#include "harness/bench/floors.h"

#include <math.h>
#include <stdio.h>

#include "harness/core/ops.h"
#include "harness/util/memory.h"

#define SHA_BLOCK_BYTES 64
#define SHA_PADDING_BYTES 9
#define SHA_LANES 16
#define WINDOW_BITS 5
#define LANE_LIMB_BITS 52
#define HALVES_OF_A_PRODUCT 2 /* FMA and IFMA give its high and low halves apart */
#define TIMING_ERROR 0.03

/* An instruction that the CPU lacks costs infinity, which no minimum picks. */
static double cost_of(const json_t *instructions, const char *name, const char *measure) {
    const json_t *value = json_object_get(json_object_get(instructions, name), measure);
    return value ? json_number_value(value) : INFINITY;
}

static double cycles_each(const json_t *instructions, const char *name) {
    return cost_of(instructions, name, "cycles_each");
}

static double latency(const json_t *instructions, const char *name) {
    return cost_of(instructions, name, "latency");
}

/* For 16 bytes, in the width of register that is cheapest for them. */
static double cycles_per_16_bytes(const json_t *instructions, const char *mnemonic) {
    static const char *const registers[] = {"xmm", "ymm", "zmm"};
    double least = INFINITY;
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        char name[48];
        (void)snprintf(name, sizeof name, "%s %s", mnemonic, registers[i]);
        least = fmin(least, cycles_each(instructions, name) / (1 << i));
    }
    return least;
}

/* A job is one chain of instructions, and only the other jobs of its batch can fill the gaps. */
static struct floor chained(struct floor unchained, double chain_cycles,
                            const struct bench_point *point) {
    const double cycles = chain_cycles / (double)point->batch;
    return cycles > unchained.cycles
               ? (struct floor){cycles, "that a batch ends before the next begins, but the CPU "
                                        "can overlap short ones"}
               : unchained;
}

/* Operations on 32-bit words, where vprold rotates and vpternlogd joins three inputs. */
struct word_operations {
    double shifts, logic, adds;
};

struct sha_shape {
    const char *sha_ni;
    double rounds, rounds_per_instruction;
    struct word_operations round; /* with the constant already added to the message word */
    struct word_operations word;  /* to schedule each after the sixteenth */
    double round_depth;           /* operations that wait for each other */
};

static const struct sha_shape sha1_shape = {"sha1rnds4", 80, 4, {2, 1, 3}, {1, 2, 0}, 2};
static const struct sha_shape sha256_shape = {"sha256rnds2", 64, 2, {6, 4, 6}, {6, 2, 3}, 3};

/* Each kind of operation has its own units, and all share those of the cheapest kind. A block of
 * padding could have its schedule worked out beforehand, so only `full_blocks` count theirs. */
static double lanes_cycles(const json_t *instructions, const struct sha_shape *sha, double blocks,
                           double full_blocks) {
    const double rounds = blocks * sha->rounds, words = full_blocks * (sha->rounds - 16);
    const struct {
        const char *name;
        double count;
    } kinds[] = {
        {"vprold zmm", rounds * sha->round.shifts + words * sha->word.shifts},
        {"vpternlogd zmm", rounds * sha->round.logic + words * sha->word.logic},
        {"vpaddd zmm",
         rounds * sha->round.adds + full_blocks * sha->rounds + words * sha->word.adds},
    };
    double busiest = 0, count = 0, cheapest = INFINITY;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const double each = cycles_each(instructions, kinds[i].name);
        busiest = fmax(busiest, kinds[i].count * each);
        cheapest = fmin(cheapest, each);
        count += kinds[i].count;
    }
    return fmax(busiest, count * cheapest) / SHA_LANES;
}

static struct floor sha_floor(const json_t *instructions, const struct bench_point *point,
                              const struct sha_shape *sha, double len) {
    static const char assumes[] =
        "SHA-NI alone or 16 vector lanes alone, but code can use several kinds of unit at once";
    const double blocks = ceil((len + SHA_PADDING_BYTES) / SHA_BLOCK_BYTES) +
                          (algorithm_of(point->op)->key == KEY_HMAC);
    const double steps = blocks * sha->rounds / sha->rounds_per_instruction;
    const struct floor sha_ni =
        chained((struct floor){steps * cycles_each(instructions, sha->sha_ni), assumes},
                steps * latency(instructions, sha->sha_ni), point);
    const double full_blocks = floor(len / SHA_BLOCK_BYTES);
    const struct floor lanes = chained(
        (struct floor){lanes_cycles(instructions, sha, blocks, full_blocks), assumes},
        blocks * sha->rounds * sha->round_depth * latency(instructions, "vpaddd zmm"), point);
    return lanes.cycles < sha_ni.cycles ? lanes : sha_ni;
}

static struct floor message_floor(const json_t *instructions, const struct bench_point *point,
                                  double len) {
    const double blocks = ceil(len / BLOCK_BYTES), rounds = CB_OP_BITS(point->op) / 32.0 + 6;
    const struct floor aes = {blocks * rounds * cycles_per_16_bytes(instructions, "aesenc"),
                              "that the AES units do every round, but other units can help them"};
    const double ghash_block = 3 * cycles_per_16_bytes(instructions, "pclmulqdq"); /* Karatsuba */
    char blend[32];
    switch (CB_OP_ALGORITHM(point->op)) {
    case CB_AES_ECB_ENC:
    case CB_AES_ECB_DEC:
    case CB_AES_CBC_DEC:
        return aes;
    case CB_AES_CTR:
        return (struct floor){aes.cycles,
                              "every round of every block, but counters can share their first two"};
    case CB_AES_CBC_ENC:
        return chained(aes, blocks * rounds * latency(instructions, "aesenc xmm"), point);
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC: /* the AAD and the lengths are hashed, and the tag's mask is encrypted */
        (void)snprintf(blend, sizeof blend, "gcm-%u blend", (unsigned)CB_OP_BITS(point->op));
        return (struct floor){(blocks + 1) * cycles_per_16_bytes(instructions, blend) + ghash_block,
                              "an even mix of all rounds and products, but counters can share "
                              "their first rounds, and another order may suit the ports better"};
    case CB_GHASH:
        return (struct floor){blocks * ghash_block,
                              "three carry-less products a block, but other units can help"};
    case CB_SHA1:
    case CB_HMAC_SHA1:
        return sha_floor(instructions, point, &sha1_shape, len);
    case CB_SHA256:
    case CB_HMAC_SHA256:
        return sha_floor(instructions, point, &sha256_shape, len);
    default:
        return (struct floor){INFINITY, ""};
    }
}

/* The limb products of a schoolbook Montgomery exponentiation with a fixed window. */
static double limb_products(double bits, double limb_bits, bool short_exponent) {
    const double limbs = ceil(bits / limb_bits), reduction = limbs * limbs + limbs;
    const double squarings = short_exponent ? 16 : bits;
    const double multiplications = short_exponent ? 1 : bits / WINDOW_BITS + (1 << WINDOW_BITS);
    return squarings * (limbs * (limbs + 1) / 2 + reduction) +
           multiplications * (limbs * limbs + reduction);
}

/* Even a lone job can fill the lanes, with the limbs of its own numbers. */
static struct floor number_floor(const json_t *instructions, const struct bench_point *point) {
    const enum key_kind kind = algorithm_of(point->op)->key;
    const double parts = kind == KEY_RSA_PRIVATE ? 2 : 1, bits = CB_OP_BITS(point->op) / parts;
    const bool is_public = kind == KEY_RSA_PUBLIC;
    const double two_lanes = fmin(cycles_per_16_bytes(instructions, "vfmadd231pd"),
                                  cycles_per_16_bytes(instructions, "vpmadd52luq"));
    const double cycles =
        fmin(limb_products(bits, 64, is_public) * cycles_each(instructions, "mulx"),
             limb_products(bits, LANE_LIMB_BITS, is_public) * HALVES_OF_A_PRODUCT * two_lanes / 2);
    return (struct floor){parts * cycles,
                          "schoolbook products and a 5-bit window for each job, but Karatsuba, a "
                          "better window or batch RSA needs fewer"};
}

struct floor floor_of(const json_t *instructions, const struct bench_point *point) {
    struct floor mean = {0, ""};
    if (works_on_numbers(algorithm_of(point->op))) {
        mean = number_floor(instructions, point);
    } else {
        const uint64_t jobs = point->size == SIZE_IMIX ? point->batch : 1;
        for (uint64_t i = 0; i < jobs; i++) {
            const struct floor one =
                message_floor(instructions, point, (double)message_length(point, i));
            mean = (struct floor){mean.cycles + one.cycles / (double)jobs, one.assumes};
        }
    }
    return isfinite(mean.cycles) ? mean : (struct floor){0, ""};
}

void floor_describe(json_t *measurement, struct floor floor) {
    const double cycles = json_number_value(json_object_get(measurement, "cycles_per_op"));
    if (floor.cycles > 0) {
        json_object_set_new(measurement, "floor_cycles_per_op", json_real(floor.cycles));
    }
    if (cycles < floor.cycles) {
        const bool disturbed = json_is_true(json_object_get(measurement, "disturbed"));
        const char *doubt = disturbed
                                ? "; and the core was shared, which upsets the count of cycles"
                            : cycles >= (1 - TIMING_ERROR) * floor.cycles
                                ? "; and a gap this small may be the error of timing"
                                : "";
        json_object_set_new(measurement, "below_floor",
                            json_sprintf("the floor assumes %s%s", floor.assumes, doubt));
    }
}
