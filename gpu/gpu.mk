# The GPU kernels and their two hosts.

APT_BUILD += g++

GPU_MISSING := $(if $(call has_header,gpu/host/keys.h,-I.),,the GPU hosts are little-endian code)
GPU_FIX := use a little-endian machine

# All are pinned: nvcc alone would pull a newer nvvm, whose PTX its own ptxas rejects.
PIP_BUILD += nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 \
    nvidia-cuda-runtime==13.0.96

# The pinned compiler if it has been downloaded, and otherwise the machine's own toolkit.
ifndef NVCC
NVCC := $(firstword $(wildcard $(VENV)/lib/python3*/site-packages/nvidia/cu13/bin/nvcc) \
    $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif
CUDA_HOMES := $(foreach nvcc,$(NVCC) $(realpath $(NVCC) $(shell command -v $(or $(NVCC),nvcc))), \
    $(dir $(nvcc))..)
CUDA_INCLUDE := $(patsubst %/cuda.h,%,$(firstword $(wildcard \
    $(foreach home,$(CUDA_HOMES),$(home)/include/cuda.h $(home)/targets/*/include/cuda.h))))
CUDA_FLAGS := $(if $(CUDA_INCLUDE),-isystem $(CUDA_INCLUDE))
CUDA_FIX := run make with access to PyPI, or give it a CUDA toolkit's compiler as NVCC=
ifneq ($(GPU_MISSING),)
CUDA_MISSING := $(GPU_MISSING)
CUDA_FIX := $(GPU_FIX)
else ifeq ($(and $(NVCC),$(CUDA_INCLUDE)),)
CUDA_MISSING := NVIDIA's compiler, or its cuda.h, is not installed
else ifeq ($(shell $(CC) -x c++ -fsyntax-only /dev/null 2>/dev/null && echo yes),)
CUDA_MISSING := nvcc needs a C++ compiler, and $(CC) is not one
CUDA_FIX := install g++, then run make
endif

GPU_SHARED_SOURCES := $(wildcard backends/gpu/*.c gpu/host/*.c) $(BIGNUM_SOURCES)
OPENCL_HOST_SOURCES := $(wildcard gpu/opencl/*.c) gpu/opencl/sources.S
CUDA_HOST_SOURCES := gpu/cuda/device.c gpu/cuda/ptx.S
CUDA_CUBIN_SOURCES := gpu/cuda/cubins.S
FLAGS_gpu/cuda/ := $(CUDA_FLAGS)

# ---- The kernels. Every cubin is assembled from the one PTX file, which is what cuda-sim runs.
# They do not depend on the host's flags, so the sanitized build shares them.

KERNEL_BUILD ?= $(dir $(DEPS))gpu
KERNEL_SOURCES := $(wildcard gpu/kernels/*)
KERNEL_PTX := $(KERNEL_BUILD)/kernels.ptx

# A cubin also serves the later architectures of its major version, so the first of each is enough.
ifndef CUDA_ARCHS
CUDA_ARCHS := $(if $(CUDA_MISSING),,$(shell $(NVCC) --list-gpu-code | sed 's/^sm_//' | sort -n | \
    awk '$$1 >= 75 && !seen[int($$1 / 10)]++'))
endif
KERNEL_CUBINS := $(CUDA_ARCHS:%=$(KERNEL_BUILD)/sm_%.cubin)

$(KERNEL_BUILD)/compiler: FORCE
	@$(call write_if_changed,$(call quote,$(shell $(NVCC) --version | tail -n 1)))
$(KERNEL_BUILD)/architectures: FORCE
	@$(call write_if_changed,$(CUDA_ARCHS))

# The host's compiler only preprocesses, and none of its headers is read, so neither its version nor
# the C library's matters. nvcc always includes cuda_runtime.h; defining its guard empties it.
$(KERNEL_PTX): $(KERNEL_SOURCES) $(KERNEL_BUILD)/compiler
	$(call step,NVCC,$@) $(NVCC) -D__CUDA_RUNTIME_H__ -Xcompiler -nostdinc -arch=compute_75 -ptx \
	    $(if $(filter 1,$(WERROR)),-Werror all-warnings) gpu/kernels/kernels.cu -o $@

# The log tells each kernel's registers, stack and spills.
$(KERNEL_BUILD)/sm_%.cubin: $(KERNEL_PTX)
	$(call step,PTXAS,$@) $(NVCC) -arch=sm_$* -cubin -Xptxas -v $< -o $@ 2>$(@:.cubin=.log) || \
	    { cat $(@:.cubin=.log) >&2; exit 1; }

$(call objects,gpu/opencl/sources.S): $(KERNEL_SOURCES)
$(call objects,gpu/cuda/ptx.S): $(KERNEL_PTX)
$(call objects,gpu/cuda/cubins.S): $(KERNEL_CUBINS) $(KERNEL_BUILD)/architectures
FLAGS_gpu/cuda/ptx.S := -Wa,-I$(KERNEL_BUILD)
FLAGS_gpu/cuda/cubins.S := -Wa,-I$(KERNEL_BUILD) -DARCHITECTURES='$(CUDA_ARCHS)'

# ---- make gpu-report

# What the command line needs beyond the C library, for a copy of the tree on a machine without it.
CARRIED := $(BUILD)/lib/carried/list
TARGETS += $(if $(SANITIZE)$(cipherbed_MISSING),,$(CARRIED))
$(CARRIED): $(CIPHERBED)
	@mkdir -p $(@D) && ldd $< | awk '/lib(jansson|crypto|uv|ssl|z|zstd)\./ { print $$3 }' | \
	    xargs -r cp -uLt $(@D) && touch $@

# It builds only a tree that has never been built: elsewhere, set-up would discard a Python
# environment that it cannot replace, and a missing header would cost a backend that works.
.PHONY: gpu-report
gpu-report: ## on a GPU machine: check, sweep batch sizes and report (see docs/gpu.md)
	+@[ -e $(CIPHERBED) ] || $(MAKE) all || :
	+@MAKE=$(call quote,$(MAKE)) sh gpu/report.sh $(BUILD) $(call quote,$(RESULTS)/gpu)
