/* The table through which a host calls the simulator. */
#include "gpu/sim/device.h"

const cuda_driver *ptxsim_driver(void) {
#define MEMBER(name) ptxsim_##name,
    static const cuda_driver driver = {CUDA_DRIVER_CALLS(MEMBER)};
#undef MEMBER
    return &driver;
}
