# The backend is the client. server/ is `cipherbed keyserver`, and protocol.c is in both.

BACKENDS += keyserver
keyserver_SOURCES := $(wildcard backends/keyserver/*.c)

PROGRAMS += cipherbed-keyserver
cipherbed-keyserver_SOURCES := $(wildcard backends/keyserver/server/*.c) \
    backends/keyserver/protocol.c $(UTIL_SOURCES)
cipherbed-keyserver_LIBS := $(USE_LIBRARY) -ljansson -lm
cipherbed-keyserver_MISSING := $(cipherbed_MISSING)
cipherbed-keyserver_FIX := $(cipherbed_FIX)

TARGETS += $(if $(cipherbed-keyserver_MISSING),,$(LIBEXEC)/keyserver)
$(LIBEXEC)/keyserver: | $(BUILD)/bin/cipherbed-keyserver
	@mkdir -p $(@D) && ln -sfnr $| $@
