BACKENDS += hybrid
hybrid_SOURCES = $(wildcard backends/hybrid/*.c) $(UTIL_SOURCES) harness/job/fields.c
hybrid_LIBS := $(USE_LIBRARY) -ljansson
hybrid_MISSING := $(if $(call has_header,jansson.h),,Jansson is not installed)
hybrid_FIX := install libjansson-dev, then run make
APT_BUILD += libjansson-dev
