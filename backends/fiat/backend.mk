BACKENDS += fiat
fiat_SOURCES = backends/fiat/backend.c $(FIAT_SOURCES)
fiat_MISSING := $(if $(shell $(CC) -dM -E -x c /dev/null | grep __SIZEOF_INT128__),, \
    the compiler has no 128-bit integers for $(TARGET))
fiat_FIX := build on a 64-bit machine
