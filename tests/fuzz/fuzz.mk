# `make fuzz` builds everything again under build/fuzz, with clang's libFuzzer, ASan and UBSan.

FUZZ_SECONDS ?= 60
FUZZERS := readers protocol
FUZZ_BUILD := $(BUILD)/fuzz

# Only libFuzzer can link the drivers, but every build can lint them.
MODULES += fuzz-drivers
fuzz-drivers_SOURCES := $(FUZZERS:%=tests/fuzz/%.c)

ifdef FUZZING
TEST_PROGRAMS += $(FUZZERS:%=fuzz-%)
fuzz-readers_SOURCES = tests/fuzz/readers.c $(filter-out harness/cli/%,$(cipherbed_SOURCES))
fuzz-readers_LIBS = $(USE_LIBRARY) -ljansson -lcrypto -lm -fsanitize=fuzzer
fuzz-protocol_SOURCES = tests/fuzz/protocol.c $(filter-out %/main.c,$(cipherbed-worker_SOURCES))
fuzz-protocol_LIBS = $(cipherbed-worker_LIBS) -fsanitize=fuzzer
endif

# The library goes without aesni's lanes, which take clang many minutes to instrument.
.PHONY: fuzz
fuzz: setup-test ## fuzz the file readers and the worker protocol (FUZZ_SECONDS=60 for each)
	@$(SETUP) apt clang libclang-rt-dev
	+@$(MAKE) $(CIPHERBED) $(BUILD)/bin/cipherbed-worker backend-ref
	+@$(MAKE) FUZZING=1 SANITIZE=1 CC=clang CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' \
	    aesni_MISSING=unfuzzed \
	    BUILD=$(FUZZ_BUILD) DEPS=$(DEPS) backend-ref $(FUZZERS:%=$(FUZZ_BUILD)/tests/fuzz-%)
	PYTHONPATH=tests:. $(VENV)/bin/python tests/fuzz/seeds.py $(BUILD) $(FUZZ_BUILD)/corpus
	@for fuzzer in $(FUZZERS); do \
	    $(FUZZ_BUILD)/tests/fuzz-$$fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=6000 -timeout=30 \
	        -malloc_limit_mb=1100 -rss_limit_mb=4096 -verbosity=0 -print_final_stats=1 \
	        -artifact_prefix=$(FUZZ_BUILD)/$$fuzzer- $(FUZZ_BUILD)/corpus/$$fuzzer || exit; done
