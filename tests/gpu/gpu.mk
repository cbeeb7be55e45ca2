APT_TEST += oclgrind

TEST_PLUGINS += stand-in-driver
stand-in-driver_SOURCES = $(PTXSIM_SOURCES) tests/gpu/stand_in_driver.c gpu/cuda/ptx.S
stand-in-driver_MISSING = $(CUDA_MISSING)
FLAGS_tests/gpu/stand_in_driver.c = $(CUDA_FLAGS)
