/* Takes the place of guard_lanes.c where aesni/lanes cannot be built. */
#include "harness/ops/rsa/guard_lanes.h"

struct guard_lanes *guard_lanes_new(void) {
    return NULL;
}
