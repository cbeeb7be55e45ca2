/* Reads a length in 2 bytes, and a modulus and a number of that length, all big-endian. Writes the
 * number's inverse likewise, and goes on to the end of the input. */
#include "backends/fiat/numbers.h"

#include <stdio.h>

int main(void) {
    uint8_t header[2], bytes[2 * FIAT_MAX_BYTES];
    while (fread(header, sizeof header, 1, stdin) == 1) {
        const size_t len = (size_t)header[0] << 8 | header[1];
        if (len == 0 || len > FIAT_MAX_BYTES || fread(bytes, len, 2, stdin) != 2) {
            return 1;
        }
        struct fiat_modulus m;
        fiat_limb a[FIAT_MAX_LIMBS];
        fiat_modulus_init(&m, (struct fiat_bytes){bytes, len});
        fiat_from_bytes(a, m.limbs, (struct fiat_bytes){bytes + len, len});
        fiat_invert(a, a, &m);
        fiat_to_bytes(bytes, len, a);
        if (fwrite(bytes, len, 1, stdout) != 1) {
            return 1;
        }
    }
    return 0;
}
