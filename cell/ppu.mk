# The worker, spusim and some backends, cross-compiled for the big-endian PPU. `make ppu-programs`
# builds them once, beside DEPS, for the plain and the sanitized build alike.

APT_BUILD += gcc-powerpc64-linux-gnu libc6-dev-ppc64-cross

PPU_CC ?= powerpc64-linux-gnu-gcc
PPU_CFLAGS ?= -O2 -mcpu=cell -maltivec
PPU_BUILD := $(dir $(DEPS))ppu
PPU_LIBC := $(realpath $(shell $(PPU_CC) -print-file-name=libc.so 2>/dev/null))
PPU_BACKENDS = $(filter ref table cell,$(BUILT_BACKENDS))

# The host's backends come first, because both builds share what is generated for them.
.PHONY: ppu-programs
ppu-programs: $$(addprefix backend-,$$(PPU_BACKENDS))
	+@$(MAKE) FOR_PPU=1 BUILD=$(PPU_BUILD) DEPS=$(DEPS) SANITIZE= CC=$(PPU_CC) CPPFLAGS= \
	    CFLAGS=$(call quote,$(PPU_CFLAGS)) LDFLAGS=-Wl,-z,now \
	    $(addprefix $(PPU_BUILD)/bin/,cipherbed-worker spusim) $(addprefix backend-,$(PPU_BACKENDS))
