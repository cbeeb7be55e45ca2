#include "gpu/host/keys.h"

#include <stdlib.h>
#include <string.h>

gpu_key *gpu_key_allocate(size_t quads) {
    gpu_key *key = calloc(1, sizeof *key + quads * QUAD_BYTES);
    if (key) {
        key->quads = (uint32_t)quads;
    }
    return key;
}

void gpu_key_free(gpu_key *key) {
    explicit_bzero(key->image, (size_t)key->quads * QUAD_BYTES);
    free(key);
}
