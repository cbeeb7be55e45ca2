/* P-256 ECDH reduces a point's coordinates as it reads them, and only then checks the point. */
#include <openssl/bn.h>

#include "backends/example/gallery/exhibit.h"

static void reduce(uint8_t coordinate[32]) {
    BIGNUM *number = BN_bin2bn(coordinate, 32, NULL);
    if (BN_cmp(number, BN_get0_nist_prime_256()) >= 0) {
        BN_sub(number, number, BN_get0_nist_prime_256());
    }
    BN_bn2binpad(number, coordinate, 32);
    BN_free(number);
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        const uint8_t *given = task->in;
        uint8_t in[32 + 65];
        if (is(op, CB_P256_ECDH)) {
            task->in = memcpy(in, given, sizeof in);
            reduce(in + 33);
            reduce(in + 65);
        }
        honest(op, task);
        task->in = given;
    }
}
