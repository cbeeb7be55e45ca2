# Batch RSA. It runs on aesni/lanes where those can be built.

FIAT_HAS_LANES := $(and $(IS_X86_64),$(call has_command,$(PYTHON)))
FIAT_SOURCES = $(filter-out fiat/ring_%lanes.c,$(wildcard fiat/*.c)) $(if $(FIAT_HAS_LANES), \
    fiat/ring_lanes.c aesni/cpu.c $(AESNI_ARITHMETIC_SOURCES),fiat/ring_no_lanes.c)
