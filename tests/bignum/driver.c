/* Runs bignum's functions for test_bignum.py. All numbers are big-endian.
 *
 * Each request is a letter, a signed 4-byte argument, a 2-byte length, and then an odd modulus and
 * an operand of that length. Each answer has that length too. */
#include "bignum/modulus.h"

#include <stdio.h>

static bool compute(int request, limb *a, int argument, const struct modulus *m) {
    switch (request) {
    case 'i':
        limbs_invert(a, a, m->value, m->bytes);
        return true;
    case 's':
        modulus_shift(a, a, argument, m);
        return true;
    case 'p':
        modulus_power_of_two(a, argument, m);
        return true;
    case 'n':
        modulus_negated_inverse(a, m->limbs, m);
        return true;
    case 'd':
        a[0] = limbs_bits(m->value, m->limbs, (size_t)argument, 7);
        return true;
    case 'w':
        a[0] = LIMB_BITS;
        return true;
    default:
        return false;
    }
}

int main(void) {
    uint8_t header[7], bytes[2 * CB_MAX_NUMBER_BYTES];
    while (fread(header, sizeof header, 1, stdin) == 1) {
        limb argument;
        limbs_read(&argument, (cb_bytes){header + 1, 4});
        const size_t len = (size_t)header[5] << 8 | header[6];
        if (len == 0 || len > CB_MAX_NUMBER_BYTES || fread(bytes, len, 2, stdin) != 2) {
            return 1;
        }
        struct modulus m;
        limb a[MAX_LIMBS];
        modulus_init(&m, (cb_bytes){bytes, len});
        limbs_read(a, (cb_bytes){bytes + len, len});
        if (!compute(header[0], a, (int32_t)argument, &m)) {
            return 1;
        }
        limbs_write(a, bytes, len);
        if (fwrite(bytes, len, 1, stdout) != 1) {
            return 1;
        }
    }
    return 0;
}
