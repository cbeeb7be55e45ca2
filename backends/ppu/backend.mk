BACKENDS += ppu
APT_BUILD += qemu-user
ppu_SOURCES = $(addprefix backends/ppu/,backend.c emulator.c) $(CLIENT_SOURCES) $(JOB_SOURCES)
ppu_LIBS = $(USE_LIBRARY) -ldl
ppu_MISSING := $(if $(PPU_LIBC),,the PowerPC cross compiler or its C library is not installed)
ppu_FIX := install gcc-powerpc64-linux-gnu, libc6-dev-ppc64-cross and qemu-user, then run make

# In the PPU's own build, markers tell QEMU's plug-in what to count.
ifdef FOR_PPU
cipherbed-worker_SOURCES += backends/ppu/guest/mark_run.c
cipherbed-worker_LIBS += -Wl,--wrap=cb_run
cell_SOURCES += backends/ppu/guest/mark_simulator.c
cell_LIBS += -Wl,--wrap=spusim_new,--wrap=spusim_load,--wrap=spusim_run
endif

# emulator.c looks here. The plug-in runs inside QEMU, so it is never sanitized.
PPU_FILES := $(BUILD)/lib/ppu
backend-ppu: $(if $(ppu_MISSING),,$(PPU_FILES)/counter.so ppu-links)

$(PPU_FILES)/counter.so: backends/ppu/counter.c backends/ppu/counter.h
	$(call step,CC,$<) $(CC) $(C_LANGUAGE) -O2 $(call flags_for,$<) -shared $< -o $@

.PHONY: ppu-links
ppu-links: ppu-programs
	@mkdir -p $(PPU_FILES) && ln -sfnr $(PPU_BUILD) $(PPU_FILES)/programs && \
	    ln -sfn $(dir $(PPU_LIBC)).. $(PPU_FILES)/root

LINT_TARGETS += lint-ppu
lint-ppu:
	@$(VENV)/bin/clang-tidy --quiet backends/ppu/counter.c $(wildcard backends/ppu/guest/*.c) -- \
	    $(C_LANGUAGE) $(COMMON_FLAGS)
