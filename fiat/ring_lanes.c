/* Four lanes, on aesni/lanes. Those not in use hold zero, modulo the first one's modulus. */
#include "aesni/lanes/lanes.h"
#include "fiat/ring.h"

#include <stdlib.h>

_Static_assert((int)BN_LANES == (int)FIAT_MAX_LANES, "an index has an item for every lane");

struct lane_ring {
    struct fiat_ring ring;
    unsigned callers_state;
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

static bool prepare(struct fiat_modulus *m, size_t bytes) {
    m->ring_form = malloc(sizeof(struct bn_lane_modulus));
    if (!m->ring_form) {
        return false;
    }
    struct {
        uint8_t value[FIAT_MAX_BYTES];
        struct bn_modulus modulus;
    } room;
    const struct bn_method any_cpu = {0};
    fiat_to_bytes(room.value, m->bytes, m->value);
    bn_modulus_init(&room.modulus, &any_cpu, (struct bn_bytes){room.value, m->bytes});
    bn_lane_modulus_init(m->ring_form, &room.modulus, bytes);
    fiat_wipe(&room, sizeof room);
    return true;
}

static void release(struct fiat_modulus *m) {
    if (m->ring_form) {
        fiat_wipe(m->ring_form, sizeof(struct bn_lane_modulus));
        free(m->ring_form);
    }
}

static void enter(struct fiat_ring *ring) {
    struct lane_ring *self = self_of(ring);
    const struct bn_lane_modulus *moduli[BN_LANES];
    for (size_t lane = 0; lane < BN_LANES; lane++) {
        moduli[lane] = ring->moduli[lane < ring->used_lanes ? lane : 0]->ring_form;
    }
    self->callers_state = bn_lanes_begin();
    bn_lanes_init(&self->lanes, moduli);
    ring->number_bytes = self->lanes.size->limbs * sizeof(bn_lane_limb);
    ring->one = self->lanes.one;
}

static void leave(struct fiat_ring *ring) {
    bn_lanes_wipe(&self_of(ring)->lanes);
    bn_lanes_end(self_of(ring)->callers_state);
}

static void load(struct fiat_ring *ring, void *result, fiat_limb *const values[],
                 const size_t limbs[]) {
    struct bn_number numbers[BN_LANES] = {0};
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        numbers[lane] = (struct bn_number){values[lane], limbs[lane]};
    }
    bn_lanes_load(&self_of(ring)->lanes, result, numbers);
}

static void store(struct fiat_ring *ring, fiat_limb *const results[], const void *a) {
    bn_limb *wanted[BN_LANES] = {0};
    size_t limbs[BN_LANES] = {0};
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        wanted[lane] = results[lane];
        limbs[lane] = ring->moduli[lane]->limbs;
    }
    bn_lanes_store(&self_of(ring)->lanes, wanted, limbs, a);
}

static void multiply(struct fiat_ring *ring, void *result, const void *a, const void *b) {
    bn_lanes_multiply(&self_of(ring)->lanes, result, a, b);
}

static void square(struct fiat_ring *ring, void *result, const void *a) {
    bn_lanes_square(&self_of(ring)->lanes, result, a);
}

static void power(struct fiat_ring *ring, void *result, const void *base,
                  fiat_limb *const exponents[]) {
    struct bn_number numbers[BN_LANES] = {0};
    size_t bytes = 0;
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        numbers[lane] = (struct bn_number){exponents[lane], ring->moduli[lane]->limbs};
        bytes = ring->moduli[lane]->bytes > bytes ? ring->moduli[lane]->bytes : bytes;
    }
    bn_lanes_power(&self_of(ring)->lanes, result, base, numbers, 8 * bytes, &self_of(ring)->table);
}

static void select_entry(struct fiat_ring *ring, void *result, const void *table, size_t entries,
                         const fiat_limb index[FIAT_MAX_LANES]) {
    bn_lanes_select(&self_of(ring)->lanes, result, table, entries, index);
}

const struct fiat_arithmetic *fiat_lane_arithmetic(void) {
    static const struct fiat_arithmetic arithmetic = {
        .name = "lanes",
        .lanes = BN_LANES,
        .max_number_bytes = BN_LANE_MAX_LIMBS * sizeof(bn_lane_limb),
        .new_ring = new_ring,
        .prepare = prepare,
        .release = release,
        .enter = enter,
        .leave = leave,
        .load = load,
        .store = store,
        .multiply = multiply,
        .square = square,
        .power = power,
        .select = select_entry,
    };
    const struct x86_features cpu = x86_detect();
    return bn_lanes_available(&cpu) ? &arithmetic : NULL;
}
