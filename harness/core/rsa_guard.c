#include "harness/core/rsa_guard.h"

#include <cipherbed/backend.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "harness/core/number.h"

/* A new r needs an inversion, which costs several private operations, so in between the old one is
 * squared, as Kocher suggests. */
#define USES_PER_RANDOM 256

struct rsa_guard {
    struct montgomery field;
    struct number e;
    size_t bytes;
    struct number blinder, unblinder; /* r^e * R and R / r */
    unsigned uses_left;
    pid_t process; /* a forked child must not repeat its parent's r */
    struct number a, b;
};

struct rsa_guard *rsa_guard_new(cb_bytes n, cb_bytes e) {
    struct rsa_guard *guard = calloc(1, sizeof *guard);
    if (guard) {
        number_read(&guard->a, n);
        montgomery_init(&guard->field, &guard->a);
        number_read(&guard->e, e);
        guard->bytes = n.len;
    }
    return guard;
}

void rsa_guard_free(struct rsa_guard *guard) {
    if (guard) {
        cb_wipe(guard, sizeof *guard);
        free(guard);
    }
}

static bool random_number(struct number *a, size_t len) {
    a->len = len;
    uint8_t *bytes = (uint8_t *)a->limbs;
    for (size_t filled = 0; filled < len * sizeof(limb);) {
        const ssize_t got = getrandom(bytes + filled, len * sizeof(limb) - filled, 0);
        if (got < 0 && errno != EINTR) {
            return false;
        }
        filled += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool choose_r(struct rsa_guard *guard) {
    const struct montgomery *field = &guard->field;
    struct number *r = &guard->a, *spare = &guard->b;
    do {
        /* The extra limb makes the remainder as good as uniform. */
        if (!random_number(spare, field->modulus.len + 1)) {
            return false;
        }
        number_divide(NULL, r, spare, &field->modulus);
        number_invert(&guard->unblinder, spare, r, &field->modulus);
    } while (!number_is(spare, 1));
    montgomery_power(field, &guard->blinder, r, &guard->e);
    montgomery_multiply(field, &guard->blinder, &guard->blinder, &field->r_squared);
    montgomery_multiply(field, &guard->unblinder, &guard->unblinder, &field->r_squared);
    guard->uses_left = USES_PER_RANDOM;
    guard->process = getpid();
    return true;
}

bool rsa_blind(struct rsa_guard *guard, const uint8_t *in, uint8_t *blinded, uint8_t *unblinder) {
    const struct montgomery *field = &guard->field;
    if (guard->uses_left > 0 && guard->process == getpid()) {
        montgomery_multiply(field, &guard->blinder, &guard->blinder, &guard->blinder);
        montgomery_multiply(field, &guard->unblinder, &guard->unblinder, &guard->unblinder);
    } else if (!choose_r(guard)) {
        return false;
    }
    guard->uses_left--;
    number_read(&guard->a, (cb_bytes){in, guard->bytes});
    montgomery_multiply(field, &guard->a, &guard->a, &guard->blinder);
    number_write(&guard->a, blinded, guard->bytes);
    number_write(&guard->unblinder, unblinder, guard->bytes);
    return true;
}

void rsa_unblind(struct rsa_guard *guard, uint8_t *result, const uint8_t *unblinder) {
    number_read(&guard->a, (cb_bytes){result, guard->bytes});
    number_read(&guard->b, (cb_bytes){unblinder, guard->bytes});
    montgomery_multiply(&guard->field, &guard->a, &guard->a, &guard->b);
    number_write(&guard->a, result, guard->bytes);
    cb_wipe(guard->a.limbs, guard->bytes);
}

bool rsa_verify(struct rsa_guard *guard, const uint8_t *in, const uint8_t *result) {
    number_read(&guard->a, (cb_bytes){result, guard->bytes});
    const bool reduced = number_less(&guard->a, &guard->field.modulus);
    montgomery_power(&guard->field, &guard->a, &guard->a, &guard->e);
    number_read(&guard->b, (cb_bytes){in, guard->bytes});
    return number_equal(&guard->a, &guard->b) && reduced;
}
