# The PTX simulator. Whatever links it adds PTXSIM_SOURCES to its own.
PTXSIM_SOURCES := $(sort $(wildcard gpu/sim/*.c))

# Its speed comes from loops over a warp's lanes, which -O2 does not vectorise.
FLAGS_gpu/sim/ = $(if $(SANITIZE),-O1,-O3) $(if $(CUDA_INCLUDE),-isystem $(CUDA_INCLUDE))
