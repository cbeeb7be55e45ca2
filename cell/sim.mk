# The SPU simulator: a library, as sources for others to link, and its command line.

SPUSIM_SOURCES := $(wildcard cell/sim/*.c)

PROGRAMS += spusim
spusim_SOURCES = $(SPUSIM_SOURCES) $(wildcard cell/sim/cli/*.c) $(UTIL_SOURCES)
