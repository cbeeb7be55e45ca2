#include "harness/bench/point.h"

#include <sys/param.h>

#include "harness/core/ops.h"

static const uint64_t imix[IMIX_PERIOD] = {64, 576, 64, 64, 576, 64, 1500, 64, 576, 64, 576, 64};

uint64_t message_length(const struct bench_point *point, uint64_t job) {
    const struct algorithm *algorithm = algorithm_of(point->op);
    if (works_on_numbers(algorithm)) {
        return op_key_bytes(point->op);
    }
    const uint64_t len = point->size == SIZE_IMIX ? imix[job % IMIX_PERIOD] : point->size;
    return algorithm->whole_blocks ? (len + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES : len;
}

uint64_t point_bytes(const struct bench_point *point) {
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < IMIX_PERIOD; i++) {
        bytes += message_length(point, i) * ((point->batch + IMIX_PERIOD - 1 - i) / IMIX_PERIOD);
    }
    return bytes;
}

uint64_t point_keys(const struct bench_point *point) {
    return algorithm_of(point->op)->key == KEY_NONE ? 0 : MIN(point->keys, point->batch);
}
