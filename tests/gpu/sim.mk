# The simulator alone, for ctypes.
TEST_PLUGINS += ptxsim
ptxsim_SOURCES = $(PTXSIM_SOURCES) tests/gpu/sim/exports.c
ptxsim_MISSING = $(if $(NVCC),,cuda.h is not installed)
FLAGS_tests/gpu/sim/ = $(FLAGS_gpu/sim/)

.PHONY: sim-speed
sim-speed: setup-test ## measure the PTX simulator's own speed
	+@$(MAKE) backend-cuda-sim $(CIPHERBED)
	@CIPHERBED_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(VENV)/bin/python tests/gpu/sim/speed.py
