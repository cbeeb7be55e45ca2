# The simulator alone, for ctypes.
TEST_PLUGINS += ptxsim
ptxsim_SOURCES = $(PTXSIM_SOURCES) tests/gpu/sim/exports.c
ptxsim_MISSING = $(if $(NVCC),,cuda.h is not installed)
FLAGS_tests/gpu/sim/ = $(FLAGS_gpu/sim/)
