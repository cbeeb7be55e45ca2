# libcipherbed, the worker and the command line.

APT_BUILD += libjansson-dev libssl-dev

LIBRARY := $(BUILD)/lib/libcipherbed.so

# Of harness/ops/, the library takes each family's algorithms.c and what that calls, and the worker
# takes the instruction probes. The rest is the command line's.
OPS_FOR_LIBRARY := harness/ops/algorithm.c $(wildcard harness/ops/*/algorithms.c harness/ops/*/library/*.c)
OPS_FOR_WORKER := harness/ops/instructions.c

# The guard around private keys and the nonces borrow aesni's lanes, where those can be built.
library_SOURCES = $(wildcard harness/core/*.c) harness/job/fields.c $(BIGNUM_LIBRARY_SOURCES) \
    $(if $(aesni_MISSING),$(filter-out %lanes.c,$(OPS_FOR_LIBRARY)), \
        $(OPS_FOR_LIBRARY) aesni/cpu.c $(AESNI_ARITHMETIC_SOURCES) $(AESNI_NONCE_SOURCES))
library_LIBS := -ldl
TARGETS += $(LIBRARY)

$(LIBRARY).1: $$(call objects,$$(library_SOURCES))
	$(call step,LINK,$@) $(call link,library) $(SHARED) -Wl,-soname,$(@F)
$(LIBRARY): $(LIBRARY).1
	@ln -sf $(<F) $@

# For NAME_LIBS: finds the library from bin/, tests/ and lib/*/, wherever the tree is moved.
USE_LIBRARY := $(LIBRARY) '-Wl,-rpath,$$ORIGIN/../lib:$$ORIGIN/..'

# The small library that every C program links. It needs only libc.
UTIL_SOURCES := $(wildcard harness/util/*.c)

# Whatever speaks the worker protocol needs these, and nothing but libc.
PROTOCOL_SOURCES := $(UTIL_SOURCES) $(addprefix harness/worker/,frame.c messages.c wire.c)
JOB_SOURCES := $(wildcard harness/job/*.c)
CLIENT_SOURCES := $(PROTOCOL_SOURCES) harness/worker/client.c harness/worker/process.c

PROGRAMS += cipherbed-worker
cipherbed-worker_SOURCES := $(PROTOCOL_SOURCES) $(JOB_SOURCES) $(OPS_FOR_WORKER) \
    $(wildcard harness/worker/server/*.c)
cipherbed-worker_LIBS := $(USE_LIBRARY) -pthread

PROGRAMS += cipherbed
cipherbed_SOURCES := $(CLIENT_SOURCES) $(JOB_SOURCES) $(filter-out $(OPS_FOR_LIBRARY) $(OPS_FOR_WORKER), \
    $(wildcard $(foreach folder,bench check cli cross formats leak ops ops/*,harness/$(folder)/*.c)))
cipherbed_LIBS := $(USE_LIBRARY) -ljansson -lcrypto -lm
cipherbed_MISSING := $(if $(and $(call has_header,jansson.h),$(call has_header,openssl/decoder.h)),, \
    the headers of Jansson or of OpenSSL 3 are not installed)
cipherbed_FIX := install them (on Debian: apt install libjansson-dev libssl-dev)
FLAGS_harness/cli/ = -DORACLE_NAME='"$(ORACLE)"'

# What a result file records of the build. A flag that holds a path is left out.
HASH := \#
c_define = $(call quote,$(HASH)define $(1) "$(subst ",,$(subst \,,$(strip $(2))))")
$(call objects,harness/worker/server/survey.c): $(GEN)/build_info.h
$(GEN)/build_info.h: FORCE
	@$(call write_if_changed, \
	    $(call c_define,BUILD_COMPILER,$(shell $(CC) --version | head -n 1)) \
	    $(call c_define,BUILD_FLAGS,$(foreach flag,$(CFLAGS) $(SANITIZERS), \
	        $(if $(findstring /,$(flag)),,$(flag)))) \
	    $(call c_define,BUILD_COMMIT,$(shell git describe --always --dirty --abbrev=12 2>/dev/null)))
