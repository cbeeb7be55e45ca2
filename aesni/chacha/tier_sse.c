/* Four lanes of ChaCha20, and scalar Poly1305 before or after. */
#define VEC_BYTES 16
#include "aesni/chacha/keystream.h"
#include "aesni/chacha/poly1305.h"

OUT_OF_LINE void xor_pass(struct group *group, size_t sets, const uint8_t *in, uint8_t *out) {
    (void)sets;
    xor_one_set(group->state, in, out);
}

INLINE void run_group(struct group *group, struct aesni_job *jobs, size_t count, bool encrypting) {
    start_group(group, jobs, count, PASS_BYTES);
    for (size_t i = 0; i < count; i++) {
        if (encrypting) {
            xor_message(group, &jobs[i], group->mac_key[i]);
        }
        authenticate(&jobs[i], group->mac_key[i], encrypting);
        if (!encrypting) {
            xor_message(group, &jobs[i], group->mac_key[i]);
        }
    }
}

CHACHA_KERNELS(chacha_kernels_sse);
