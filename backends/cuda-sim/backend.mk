BACKENDS += cuda-sim
cuda-sim_SOURCES := backends/cuda-sim/backend.c $(GPU_SHARED_SOURCES) $(CUDA_HOST_SOURCES) \
    $(PTXSIM_SOURCES)
cuda-sim_LIBS := -pthread
cuda-sim_MISSING := $(CUDA_MISSING)
cuda-sim_FIX := $(CUDA_FIX)
FLAGS_backends/cuda-sim/ := $(CUDA_FLAGS)
