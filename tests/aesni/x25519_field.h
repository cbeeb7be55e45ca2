/* Runs the field that was included before it, for test_x25519_fields.py. Limbs are read and written
 * as they lie in memory. */
#include <stdio.h>

int main(void) {
    struct {
        struct factor a, b;
        struct product c, d;
    } in;
    struct {
        struct product product, square;
        struct factor sum, difference, same, scaled;
        word integers[LIMBS];
    } out;
    while (fread(&in, sizeof in, 1, stdin) == 1) {
        multiply(&out.product, &in.a, &in.b);
        square(&out.square, &in.a);
        add(&out.sum, &in.c, &in.d);
        subtract(&out.difference, &in.c, &in.d);
        as_factor(&out.same, &in.c);
        add_a24_times(&out.scaled, &in.c, &in.a);
        EACH_LIMB(k) {
            out.integers[k] = limb_to_integer(in.a.limbs[k], k);
        }
        if (fwrite(&out, sizeof out, 1, stdout) != 1) {
            return 1;
        }
    }
    return 0;
}
