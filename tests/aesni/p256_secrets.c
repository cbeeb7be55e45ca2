/* Runs lone jobs on the ADX field with their secrets marked undefined. Valgrind executes ADX but
 * hides it from CPUID, so `cipherbed leak` never reaches that field. With an argument, the point is
 * marked too, and the branch on its validity must be reported. */
#include "aesni/p256/p256.h"

#include <string.h>
#include <valgrind/memcheck.h>

int main(int argc, char **argv) {
    (void)argv;
    const struct p256_kernels *kernels =
        p256_choose(&(struct x86_features){.avx2 = true, .bmi2 = true, .adx = true});
    uint8_t in[32 + 65], out[64];
    uint8_t *const point = in + 32;
    p256_number key;
    bool valid[3];
    memset(in, 0x5a, 32);
    VALGRIND_MAKE_MEM_UNDEFINED(in, 32);
    p256_base(kernels, &(struct aesni_job){.in = in, .out = point}, 1, &valid[0]);
    if (argc == 1) {
        VALGRIND_MAKE_MEM_DEFINED(point, 65);
    }
    p256_ecdh(kernels, &(struct aesni_job){.in = in, .out = out}, 1, &valid[1]);
    p256_prepare_key(kernels, &key, in);
    p256_sign(kernels, &(struct aesni_job){&key, point, out, 32, .iv = in}, 1, &valid[2]);
    return !(kernels->single == &p256_curve_adx && valid[0] && valid[1] && valid[2]);
}
