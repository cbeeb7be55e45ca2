/* P-256 ECDH subtracts p from its result only if that is greater than p, so 0 comes out as p. */
#include <openssl/bn.h>

#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    static const uint8_t zero[32];
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (is(op, CB_P256_ECDH) && task->status == CB_OK && memcmp(task->out, zero, 32) == 0) {
            BN_bn2binpad(BN_get0_nist_prime_256(), task->out, 32);
        }
    }
}
