#include "harness/ops/rsa/library/guard_key.h"

#include <cipherbed/backend.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

/* A third of all tries succeed even if one of the primes is 3. */
enum { MAX_TRIES = 512 };

static size_t size_of_key(size_t limbs) {
    return sizeof(struct guard_key) + sizeof(limb) * limbs * 2 * (1 + GUARD_MAX_LANES);
}

struct guard_key *guard_key_new(cb_bytes n, cb_bytes e) {
    const size_t limbs = limbs_for_bytes(n.len);
    struct guard_key *key = calloc(1, size_of_key(limbs));
    if (!key) {
        return NULL;
    }
    struct number modulus;
    number_read(&modulus, n);
    montgomery_init(&key->field, &modulus);
    number_read(&key->e, e);
    key->e_bits = number_bits(&key->e);
    key->bytes = n.len;
    key->limbs = limbs;
    for (size_t i = 0; i <= GUARD_MAX_LANES; i++) {
        struct factor *factor = i < GUARD_MAX_LANES ? &key->side[i] : &key->single;
        factor->blinder = key->storage + 2 * i * limbs;
        factor->unblinder = factor->blinder + limbs;
    }
    return key;
}

void guard_key_free(void *state) {
    struct guard_key *key = state;
    if (key) {
        free(key->lane_modulus);
        cb_wipe(key, size_of_key(key->limbs));
        free(key);
    }
}

/* ---- Forks. A process ID alone will not do, since a descendant may get its ancestor's. Nor will
 * the count alone, since _Fork and clone call no handlers. */

static uint64_t forks;

static void count_fork(void) {
    forks++;
}

__attribute__((constructor)) static void watch_forks(void) {
    (void)pthread_atfork(NULL, NULL, count_fork);
}

uint64_t process_identity(void) {
    return forks << 32 | (uint32_t)getpid();
}

/* ---- Drawing */

/* Fills `r` with as many random bits as n has. */
static bool random_bits(const struct guard_key *key, limb *r) {
    const size_t len = key->limbs * sizeof(limb);
    for (size_t filled = 0; filled < len;) {
        const ssize_t got = getrandom((uint8_t *)r + filled, len - filled, 0);
        if (got < 0 && errno != EINTR) {
            return false;
        }
        filled += got > 0 ? (size_t)got : 0;
    }
    r[key->limbs - 1] >>= 8 * len - number_bits(&key->field.modulus);
    return true;
}

/* Its branches tell nothing about the r that it accepts. */
static cb_status draw(const struct guard_key *key, limb *r, limb *inverse, cb_error *error) {
    for (unsigned tries = 0; tries < MAX_TRIES; tries++) {
        if (!random_bits(key, r)) {
            return cb_fail(error, CB_DEVICE_ERROR, "RSA blinding got no random bytes: %s",
                           strerror(errno));
        }
        if (limbs_less(r, key->field.modulus.limbs, key->limbs) &&
            montgomery_invert(&key->field, inverse, r)) {
            return CB_OK;
        }
    }
    return cb_fail(error, CB_DEVICE_ERROR, "RSA blinding found no random number with an inverse");
}

/* A factor's first lifetime varies, so that a steady stream does not renew them all in one batch.
 */
static unsigned lifetime(const struct factor *factor) {
    static atomic_uint first_draws;
    return GUARD_USES_PER_DRAW - (factor->process ? 0 : first_draws++ % GUARD_USES_PER_DRAW);
}

cb_status factor_take(struct guard_key *key, struct factor *factor, uint64_t process,
                      cb_error *error) {
    const struct montgomery *field = &key->field;
    if (factor->uses_left == 0 || factor->process != process) {
        factor->uses_left = 0;
        const cb_status status = draw(key, factor->blinder, factor->unblinder, error);
        if (status != CB_OK) {
            return status;
        }
        montgomery_power(field, factor->blinder, factor->blinder, &key->e);
        if (factor == &key->single) {
            const limb *r_squared = field->r_squared.limbs;
            montgomery_multiply(field, factor->blinder, factor->blinder, r_squared);
            montgomery_multiply(field, factor->unblinder, factor->unblinder, r_squared);
        }
        factor->uses_left = lifetime(factor);
        factor->process = process;
    }
    factor->uses_left--;
    return CB_OK;
}
