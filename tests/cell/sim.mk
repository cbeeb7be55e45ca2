# GNU as, ld and objdump for the SPU: the tests' independent check on our encoder and simulator.
# The programs are $(SPU_BINUTILS)/spu-elf-as and so on.

APT_TEST += binutils-source bison flex zlib1g-dev xz-utils

SPU_BINUTILS := $(DEPS)/spu-binutils/bin
BINUTILS_ARCHIVE := $(lastword $(wildcard \
    $(addsuffix usr/src/binutils/binutils-*.tar.xz,/ $(UNPACKED)/binutils-source/)))
TEST_TARGETS += $(if $(BINUTILS_ARCHIVE),$(SPU_BINUTILS)/spu-elf-as)

# Unoptimised, which halves the build. The empty environment keeps our flags out of theirs.
$(SPU_BINUTILS)/spu-elf-as:
	$(call step,BUILD,$(@D)) work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	tar -xf $(BINUTILS_ARCHIVE) -C "$$work" --strip-components=1 --exclude='*/testsuite/*/*' && \
	{ env -i PATH="$$PATH" sh -ec 'cd "$$0"; \
	    ./configure --target=spu-elf --with-system-zlib CFLAGS=-O0 MAKEINFO=true \
	        $(addprefix --disable-,nls werror gdb gdbserver sim gprof gprofng gold libctf plugins \
	            dependency-tracking) $(addprefix --without-,zstd debuginfod msgpack); \
	    make -j$(JOBS) MAKEINFO=true all-gas all-ld all-binutils' "$$work" >"$$work/log" 2>&1 || \
	    { tail -n 30 "$$work/log" >&2; exit 1; }; } && \
	cp "$$work/ld/ld-new" $(@D)/spu-elf-ld && \
	for tool in objcopy objdump readelf; do cp "$$work/binutils/$$tool" $(@D)/spu-elf-$$tool; done && \
	cp "$$work/gas/as-new" $@.new && mv $@.new $@

TEST_PROGRAMS += sim-driver
sim-driver_SOURCES = tests/cell/sim_driver.c $(SPUSIM_SOURCES)
