/* One lane, in plain C. */
#include "backends/fiat/ring.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW_BITS = 4, WINDOW_ENTRIES = 1 << WINDOW_BITS };

struct portable_ring {
    struct fiat_ring ring;
    fiat_limb room[(1 + WINDOW_ENTRIES) * FIAT_MAX_LIMBS];
};

static struct fiat_ring *new_ring(void) {
    struct portable_ring *self = malloc(sizeof *self);
    return self ? &self->ring : NULL;
}

static bool prepare(const struct fiat_arithmetic *arithmetic, struct fiat_modulus *m,
                    size_t bytes) {
    (void)arithmetic;
    (void)m;
    (void)bytes;
    return true;
}

static void release(struct fiat_modulus *m) {
    (void)m;
}

static void enter(struct fiat_ring *ring) {
    ring->number_bytes = ring->moduli[0]->limbs * sizeof(fiat_limb);
    ring->one = ring->moduli[0]->one;
}

static void leave(struct fiat_ring *ring) {
    fiat_wipe(((struct portable_ring *)ring)->room, (1 + WINDOW_ENTRIES) * ring->number_bytes);
}

static void load(struct fiat_ring *ring, void *result, fiat_limb *const values[],
                 const size_t limbs[]) {
    fiat_to_montgomery(result, values[0], limbs[0], ring->moduli[0]);
}

static void store(struct fiat_ring *ring, fiat_limb *const results[], const void *a) {
    fiat_from_montgomery(results[0], a, ring->moduli[0]);
}

static void multiply(struct fiat_ring *ring, void *result, const void *a, const void *b) {
    fiat_multiply(result, a, b, ring->moduli[0]);
}

static void square(struct fiat_ring *ring, void *result, const void *a) {
    multiply(ring, result, a, a);
}

static void select_entry(struct fiat_ring *ring, void *result, const void *table, size_t entries,
                         const fiat_limb index[FIAT_MAX_LANES]) {
    const size_t limbs = ring->moduli[0]->limbs;
    const fiat_limb *from = table;
    fiat_limb *kept = memset(result, 0, ring->number_bytes);
    for (size_t entry = 0; entry < entries; entry++, from += limbs) {
        const fiat_limb mask = fiat_mask_if_zero(entry ^ index[0]);
        for (size_t i = 0; i < limbs; i++) {
            kept[i] |= from[i] & mask;
        }
    }
}

static void power(struct fiat_ring *ring, void *result, const void *base,
                  fiat_limb *const exponents[]) {
    const size_t limbs = ring->moduli[0]->limbs;
    fiat_limb *factor = ((struct portable_ring *)ring)->room, *table = factor + limbs;
    memcpy(table, ring->one, ring->number_bytes);
    for (size_t i = 1; i < WINDOW_ENTRIES; i++) {
        multiply(ring, table + i * limbs, table + (i - 1) * limbs, base);
    }
    memcpy(result, ring->one, ring->number_bytes);
    for (size_t at = 8 * ring->moduli[0]->bytes; at > 0;) {
        at -= WINDOW_BITS;
        const fiat_limb window[FIAT_MAX_LANES] = {
            exponents[0][at / FIAT_LIMB_BITS] >> (at % FIAT_LIMB_BITS) & (WINDOW_ENTRIES - 1)};
        for (int i = 0; i < WINDOW_BITS; i++) {
            square(ring, result, result);
        }
        select_entry(ring, factor, table, WINDOW_ENTRIES, window);
        multiply(ring, result, result, factor);
    }
}

const struct fiat_arithmetic fiat_portable_arithmetic = {
    .name = "portable",
    .lanes = 1,
    .max_number_bytes = FIAT_MAX_LIMBS * sizeof(fiat_limb),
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
