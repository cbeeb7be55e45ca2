# The GPU kernels and their two hosts.

# All are pinned: nvcc alone would pull a newer nvvm, whose PTX its own ptxas rejects.
PIP_BUILD += nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 \
    nvidia-cuda-runtime==13.0.96

# The pinned compiler if it has been downloaded, and otherwise the machine's own toolkit.
ifndef NVCC
NVCC := $(firstword $(wildcard $(VENV)/lib/python3*/site-packages/nvidia/cu13/bin/nvcc) \
    $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif
CUDA_INCLUDE := $(if $(NVCC),$(dir $(NVCC))../include)
