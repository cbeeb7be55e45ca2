/* p256-words adx|baseline: for each two numbers a and b on standard input, writes Montgomery's
 * a * b modulo p and modulo n, then a^2, a + b and a - b modulo p. */
#include "aesni/p256/number.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    const bool adx = argc == 2 && strcmp(argv[1], "adx") == 0;
    p256_number in[2], out[5];
    while (fread(in, sizeof in, 1, stdin) == 1) {
        (adx ? p256_multiply_p_adx : p256_multiply_p_baseline)(&out[0], &in[0], &in[1]);
        (adx ? p256_multiply_n_adx : p256_multiply_n_baseline)(&out[1], &in[0], &in[1]);
        (adx ? p256_square_p_adx : p256_square_p_baseline)(&out[2], &in[0]);
        out[3] = number_add_mod(in[0], in[1], P256_P);
        out[4] = number_subtract_mod(in[0], in[1], P256_P);
        if (fwrite(out, sizeof out, 1, stdout) != 1) {
            return 1;
        }
    }
    return 0;
}
