BACKENDS += cell
CELL_SOURCES := $(wildcard backends/cell/*.c cell/host/*.c) $(SPU_KERNELS)/programs.c
cell_SOURCES := $(CELL_SOURCES) $(BIGNUM_SOURCES) $(SPUSIM_SOURCES)

ifeq ($(call if_recent_python,$(PYTHON)),)
cell_MISSING := Python 3.11 or later generates its SPU programs, and $(PYTHON) is older or missing
cell_FIX := install it, then run make, with PYTHON= if it has another name
endif

FLAGS_backends/cell/ := -I$(dir $(SPU_KERNELS))
FLAGS_cell/host/ := $(FLAGS_backends/cell/)
FLAGS_$(SPU_KERNELS)/ := $(FLAGS_backends/cell/)
$(call objects,$(CELL_SOURCES)): | $(SPU_KERNELS)/protocol.h
