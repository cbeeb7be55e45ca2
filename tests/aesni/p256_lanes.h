/* Runs the field that was included first on raw limbs. For each three elements a, b and c on
 * standard input, writes a * b, a^2, c reduced, and the five words of a * b. */
#ifndef TESTS_AESNI_P256_LANES_H
#define TESTS_AESNI_P256_LANES_H

#include <stdio.h>

int main(void) {
    fe in[3], out[3];
    lane_word words[5];
    while (fread(in, sizeof in, 1, stdin) == 1) {
        fe_multiply(&out[0], &in[0], &in[1]);
        fe_square(&out[1], &in[0]);
        out[2] = fe_reduce(in[2]);
        fe_to_words(words, out[0]);
        if (fwrite(out, sizeof out, 1, stdout) != 1 ||
            fwrite(words, sizeof words, 1, stdout) != 1) {
            return 1;
        }
    }
    return 0;
}

#endif
