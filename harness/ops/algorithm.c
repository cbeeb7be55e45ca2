#include "harness/ops/algorithm.h"

#include <stdlib.h>

const struct sizes aes_sizes = {128, 256, 64, "128, 192 or 256", {128, 192, 256}};

void *batch_scratch(struct op_batch *batch, size_t len) {
    if (len > batch->scratch_capacity) {
        free(batch->scratch);
        batch->scratch = calloc(1, len);
        batch->scratch_capacity = batch->scratch ? len : 0;
    }
    batch->scratch_len = batch->scratch ? len : 0;
    return batch->scratch;
}
