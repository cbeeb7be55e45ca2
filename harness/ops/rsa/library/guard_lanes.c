/* The guard on aesni/lanes. The `aesni` and `fiat` backends are built from the same kernels, so a
 * fault in them must not be able to approve itself. Here they work modulo n, and not modulo the
 * primes. They only compute a power, which the portable code compares with the caller's input, so
 * a wrong power withholds the result. That leaves a fault that makes both sides do nothing, and
 * for that every lane must first agree with the portable arithmetic on each key. */
#include <cipherbed/backend.h>
#include <stdlib.h>

#include "aesni/lanes/lanes.h"
#include "harness/ops/rsa/library/guard_lanes.h"

_Static_assert((int)BN_MAX_LANES <= (int)GUARD_MAX_LANES, "a key has a factor for each lane");

struct room {
    struct guard_lanes calls;
    const struct bn_lane_kind *kind;
    struct modulus modulus;                     /* while a key is prepared */
    limb trial[1 + GUARD_MAX_LANES][MAX_LIMBS]; /* likewise */
    size_t limbs[GUARD_MAX_LANES];              /* of the group's numbers */
    struct bn_lane_number x, y;
    struct bn_lanes lanes;
    struct bn_lane_table table;
};

/* One number for each job of a group. */
struct numbers {
    limb *of[GUARD_MAX_LANES];
};

static void begin(struct room *room, const struct guard_group *group) {
    const struct bn_lane_modulus *moduli[GUARD_MAX_LANES];
    for (size_t i = 0; i < group->count; i++) {
        moduli[i] = group->jobs[i]->key->lane_modulus;
        room->limbs[i] = group->jobs[i]->key->limbs;
    }
    bn_lanes_begin(&room->lanes, moduli, group->count);
}

static void end(struct room *room) {
    bn_wipe(room->x.words, room->lanes.words);
    bn_wipe(room->y.words, room->lanes.words);
    bn_lanes_end(&room->lanes);
}

static void load(struct room *room, bn_lane_word *result, const struct numbers *numbers) {
    struct bn_number values[GUARD_MAX_LANES];
    for (size_t i = 0; i < room->lanes.count; i++) {
        values[i] = (struct bn_number){numbers->of[i], room->limbs[i]};
    }
    bn_lanes_load(&room->lanes, result, values);
}

static void store(struct room *room, const struct numbers *numbers, const bn_lane_word *a) {
    bn_lanes_store(&room->lanes, numbers->of, room->limbs, a);
}

static void blind(struct guard_lanes *lanes, const struct guard_group *group) {
    struct numbers in = {0}, value = {0}, blinder = {0}, unblinder = {0};
    for (size_t i = 0; i < group->count; i++) {
        const struct guarded_job *job = group->jobs[i];
        in.of[i] = job->in;
        value.of[i] = job->value;
        blinder.of[i] = job->factor->blinder;
        unblinder.of[i] = job->factor->unblinder;
    }
    struct room *room = (struct room *)lanes;
    bn_lane_word *x = room->x.words, *y = room->y.words;
    begin(room, group);
    load(room, x, &in);
    load(room, y, &blinder);
    bn_lanes_multiply(&room->lanes, x, x, y);
    store(room, &value, x);

    bn_lanes_square(&room->lanes, y, y);
    store(room, &blinder, y);
    load(room, y, &unblinder);
    bn_lanes_square(&room->lanes, y, y);
    store(room, &unblinder, y);
    end(room);
}

static void finish(struct guard_lanes *lanes, const struct guard_group *group, bool unblinds,
                   bool checks) {
    struct numbers value = {0}, unblinder = {0}, power = {0};
    struct bn_number exponents[GUARD_MAX_LANES];
    size_t exponent_bits = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct guarded_job *job = group->jobs[i];
        const struct guard_key *key = job->key;
        value.of[i] = job->value;
        unblinder.of[i] = job->unblinder;
        power.of[i] = job->power;
        exponents[i] = (struct bn_number){key->e.limbs, key->e.len};
        exponent_bits = key->e_bits > exponent_bits ? key->e_bits : exponent_bits;
    }
    struct room *room = (struct room *)lanes;
    bn_lane_word *x = room->x.words, *y = room->y.words;
    begin(room, group);
    if (unblinds) {
        load(room, x, &value);
        load(room, y, &unblinder);
        bn_lanes_multiply(&room->lanes, x, x, y);
        store(room, &value, x);
    }
    if (checks) {
        load(room, y, &value); /* and not x, or a fault in storing it would go unchecked */
        bn_lanes_power_public(&room->lanes, y, y, exponents, exponent_bits, &room->table);
        store(room, &power, y);
    }
    end(room);
}

/* Whether every lane agrees with the portable arithmetic on one power of a full-length number. */
static bool passes_trial(struct room *room, struct guard_key *key) {
    struct guarded_job jobs[GUARD_MAX_LANES];
    struct guard_group group = {.count = room->kind->lanes};
    limb *base = key->field.r_squared.limbs, *expected = room->trial[GUARD_MAX_LANES];
    memset(room->trial, 0, sizeof room->trial);
    for (size_t i = 0; i < group.count; i++) {
        jobs[i] = (struct guarded_job){.key = key, .value = base, .power = room->trial[i]};
        group.jobs[i] = &jobs[i];
    }
    finish(&room->calls, &group, false, true);
    montgomery_power(&key->field, expected, base, &key->e);
    bool agree = true;
    for (size_t i = 0; i < group.count; i++) {
        agree &= limbs_equal(jobs[i].power, expected, key->limbs);
    }
    return agree;
}

static cb_status prepare(struct guard_lanes *lanes, struct guard_key *key, cb_error *error) {
    if (key->lane_modulus) {
        return CB_OK;
    }
    key->lane_modulus = malloc(sizeof(struct bn_lane_modulus));
    if (!key->lane_modulus) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    struct room *room = (struct room *)lanes;
    uint8_t n[CB_MAX_NUMBER_BYTES];
    number_write(&key->field.modulus, n, key->bytes);
    modulus_init(&room->modulus, (cb_bytes){n, key->bytes});
    bn_lane_modulus_init(key->lane_modulus, room->kind, &room->modulus, key->bytes);
    if (!passes_trial(room, key)) {
        free(key->lane_modulus);
        key->lane_modulus = NULL;
        return cb_fail(error, CB_DEVICE_ERROR,
                       "the library's vector arithmetic is wrong on this machine, so it cannot "
                       "blind or check RSA in batches");
    }
    return CB_OK;
}

struct guard_lanes *guard_lanes_new(void) {
    struct room *room = aligned_alloc(_Alignof(struct room), sizeof *room);
    if (!room) {
        return NULL;
    }
    const struct x86_features cpu = x86_detect();
    room->kind = bn_widest_lanes(&cpu);
    room->calls = (struct guard_lanes){.width = room->kind ? room->kind->lanes : 0,
                                       .fewest = room->kind == &bn_ifma_lanes ? 2 : 3,
                                       .prepare = prepare,
                                       .blind = blind,
                                       .finish = finish};
    return &room->calls;
}
