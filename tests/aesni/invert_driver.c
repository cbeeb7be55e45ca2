/* Reads pairs of a number and a modulus, 32 little-endian bytes each, and writes the inverses. */
#include "aesni/curves/invert.h"

#include <stdio.h>

int main(void) {
    uint64_t pair[2][4];
    while (fread(pair, sizeof pair, 1, stdin) == 1) {
        invert_256(pair[0], pair[0], pair[1]);
        if (fwrite(pair[0], sizeof pair[0], 1, stdout) != 1) {
            return 1;
        }
    }
    return 0;
}
