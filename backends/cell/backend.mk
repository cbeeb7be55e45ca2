BACKENDS += cell
CELL_SOURCES := $(wildcard backends/cell/*.c cell/host/*.c) $(SPU_KERNELS)/programs.c
cell_SOURCES := $(CELL_SOURCES) $(SPUSIM_SOURCES)

ifeq ($(call has_command,$(PYTHON)),)
cell_MISSING := $(PYTHON), which generates its SPU programs, is not installed
cell_FIX := install python3, then run make
endif

FLAGS_backends/cell/ := -I$(dir $(SPU_KERNELS))
FLAGS_cell/host/ := $(FLAGS_backends/cell/)
FLAGS_$(SPU_KERNELS)/ := $(FLAGS_backends/cell/)
$(call objects,$(CELL_SOURCES)): | $(SPU_KERNELS)/protocol.h
