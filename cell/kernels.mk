# The SPU programs, as assembly and ELF. They are the same for every host, so they are generated
# once, beside DEPS, for the plain, the sanitized and the cross builds.

SPU_KERNELS := $(dir $(DEPS))spu
MYPY_PATHS += cell/spuasm cell/kernels

$(SPU_KERNELS)/protocol.h: $(SPU_KERNELS)/programs.c ;
$(SPU_KERNELS)/programs.c: $(wildcard cell/spuasm/*.py cell/kernels/*.py)
	$(call step,GEN,$(SPU_KERNELS)) PYTHONPATH=cell $(PYTHON) -m kernels $(SPU_KERNELS)
