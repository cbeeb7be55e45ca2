/* Takes the place of ring_lanes.c where aesni/lanes cannot be built. */
#include "backends/fiat/ring.h"

const struct fiat_arithmetic *fiat_lane_arithmetic(bool allow_ifma) {
    (void)allow_ifma;
    return NULL;
}
