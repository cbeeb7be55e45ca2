/* A ring on aesni/lanes. */
#include "aesni/lanes/lanes.h"
#include "backends/fiat/ring.h"

#include <stdlib.h>

_Static_assert((int)BN_MAX_LANES <= (int)FIAT_MAX_LANES, "an array has an item for every lane");

/* With IFMA, a ring of one or two lanes is limb-parallel. */
enum { WIDE, NARROW, KINDS };

struct lane_arithmetic {
    struct fiat_arithmetic arithmetic;
    const struct bn_lane_kind *kinds[KINDS];
};

struct lane_ring {
    struct fiat_ring ring;
    struct bn_lanes lanes;
    struct bn_lane_table table;
};

static struct lane_ring *self_of(struct fiat_ring *ring) {
    return (struct lane_ring *)ring;
}

static struct fiat_ring *new_ring(void) {
    struct lane_ring *self = aligned_alloc(_Alignof(struct lane_ring), sizeof *self);
    return self ? &self->ring : NULL;
}

static void prepare(const struct fiat_arithmetic *arithmetic, void *prepared,
                    const struct modulus *m, size_t bytes) {
    const struct lane_arithmetic *self = (const struct lane_arithmetic *)arithmetic;
    struct bn_lane_modulus *by_kind = prepared;
    for (size_t kind = 0; kind < KINDS && self->kinds[kind]; kind++) {
        bn_lane_modulus_init(&by_kind[kind], self->kinds[kind], m, bytes);
    }
}

static const struct bn_lane_modulus *modulus_of(const struct fiat_ring *ring, size_t lane,
                                                size_t kind) {
    return (const struct bn_lane_modulus *)ring->prepared[lane] + kind;
}

static void enter(struct fiat_ring *ring) {
    struct lane_ring *self = self_of(ring);
    const struct bn_lane_modulus *narrow = modulus_of(ring, 0, NARROW);
    const size_t kind = narrow->size && ring->used_lanes <= narrow->kind->lanes ? NARROW : WIDE;
    const struct bn_lane_modulus *moduli[BN_MAX_LANES];
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        moduli[lane] = modulus_of(ring, lane, kind);
    }
    bn_lanes_begin(&self->lanes, moduli, ring->used_lanes);
    ring->number_bytes = self->lanes.words * sizeof(bn_lane_word);
    ring->one = self->lanes.one;
}

static void leave(struct fiat_ring *ring) {
    bn_lanes_end(&self_of(ring)->lanes);
}

static void load(struct fiat_ring *ring, void *result, limb *const values[], const size_t limbs[]) {
    struct bn_number numbers[BN_MAX_LANES] = {0};
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        numbers[lane] = (struct bn_number){values[lane], limbs[lane]};
    }
    bn_lanes_load(&self_of(ring)->lanes, result, numbers);
}

static void store(struct fiat_ring *ring, limb *const results[], const void *a) {
    size_t limbs[BN_MAX_LANES] = {0};
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        limbs[lane] = ring->moduli[lane]->limbs;
    }
    bn_lanes_store(&self_of(ring)->lanes, results, limbs, a);
}

static void multiply(struct fiat_ring *ring, void *result, const void *a, const void *b) {
    bn_lanes_multiply(&self_of(ring)->lanes, result, a, b);
}

static void square(struct fiat_ring *ring, void *result, const void *a) {
    bn_lanes_square(&self_of(ring)->lanes, result, a);
}

static void power(struct fiat_ring *ring, void *result, const void *base, limb *const exponents[]) {
    struct bn_number numbers[BN_MAX_LANES] = {0};
    size_t bytes = 0;
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        numbers[lane] = (struct bn_number){exponents[lane], ring->moduli[lane]->limbs};
        bytes = ring->moduli[lane]->bytes > bytes ? ring->moduli[lane]->bytes : bytes;
    }
    bn_lanes_power(&self_of(ring)->lanes, result, base, numbers, 8 * bytes, &self_of(ring)->table);
}

static void select_entry(struct fiat_ring *ring, void *result, const void *table, size_t entries,
                         const limb index[FIAT_MAX_LANES]) {
    bn_lanes_select(&self_of(ring)->lanes, result, table, entries, index);
}

#define ARITHMETIC(count)                                                                          \
    {.name = "lanes",                                                                              \
     .lanes = (count),                                                                             \
     .max_number_bytes = sizeof(struct bn_lane_number),                                            \
     .new_ring = new_ring,                                                                         \
     .prepare = prepare,                                                                           \
     .prepared_bytes = KINDS * sizeof(struct bn_lane_modulus),                                     \
     .enter = enter,                                                                               \
     .leave = leave,                                                                               \
     .load = load,                                                                                 \
     .store = store,                                                                               \
     .multiply = multiply,                                                                         \
     .square = square,                                                                             \
     .power = power,                                                                               \
     .select = select_entry}

const struct fiat_arithmetic *fiat_lane_arithmetic(bool allow_ifma) {
    static const struct lane_arithmetic fma = {ARITHMETIC(BN_FMA_LANES), {&bn_fma_lanes}};
    static const struct lane_arithmetic ifma = {ARITHMETIC(BN_MAX_LANES),
                                                {&bn_ifma_lanes, &bn_ifma_limbs_x2}};
    struct x86_features cpu = x86_detect();
    cpu.ifma &= allow_ifma;
    return cpu.ifma ? &ifma.arithmetic : bn_widest_lanes(&cpu) ? &fma.arithmetic : NULL;
}
