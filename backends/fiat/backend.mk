# Batch RSA. It runs on aesni/lanes where those can be built.

BACKENDS += fiat
FIAT_HAS_LANES := $(and $(IS_X86_64),$(call has_command,$(PYTHON)))
fiat_SOURCES = $(filter-out %lanes.c,$(wildcard backends/fiat/*.c)) $(BIGNUM_SOURCES) \
    $(if $(FIAT_HAS_LANES),backends/fiat/ring_lanes.c aesni/cpu.c $(AESNI_ARITHMETIC_SOURCES), \
    backends/fiat/ring_no_lanes.c)
fiat_MISSING := $(if $(shell $(CC) -dM -E -x c /dev/null | grep __SIZEOF_INT128__),, \
    the compiler has no 128-bit integers for $(TARGET))
fiat_FIX := build on a 64-bit machine
