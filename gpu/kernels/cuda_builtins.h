/* The little that the kernels need of cuda_runtime.h, which gpu.mk keeps out. That header includes
 * the host's C and C++ libraries, and nvcc cannot parse those that are newer than itself. */
#ifndef GPU_KERNELS_CUDA_BUILTINS_H
#define GPU_KERNELS_CUDA_BUILTINS_H

#define _ALLOW_UNSUPPORTED_LIBCPP /* or the next header would include <ctype.h> */
#include <device_launch_parameters.h>

typedef __SIZE_TYPE__ size_t;

#define BUILTIN __device__ __device_builtin__
extern "C" {
BUILTIN void __syncthreads(void);
BUILTIN int __syncthreads_or(int vote);
BUILTIN unsigned __byte_perm(unsigned low, unsigned high, unsigned selector);
BUILTIN unsigned __uAtomicXor(unsigned *word, unsigned value);
BUILTIN unsigned umin(unsigned a, unsigned b);
BUILTIN unsigned umax(unsigned a, unsigned b);
BUILTIN void __nvvm_bar_warp_sync(unsigned lanes);
BUILTIN unsigned __nvvm_vote_ballot_sync(unsigned lanes, int vote);
BUILTIN unsigned __nvvm_shfl_idx_sync(unsigned lanes, unsigned value, unsigned lane, unsigned last);
}

#define min umin
#define max umax
#define atomicXor __uAtomicXor
#define __syncwarp __nvvm_bar_warp_sync
#define __ballot_sync __nvvm_vote_ballot_sync
#define __shfl_sync(lanes, value, lane) __nvvm_shfl_idx_sync(lanes, value, lane, 31)

#endif
