# `cipherbed keyserver`. Its client is the backend of the same name.

PROGRAMS += cipherbed-keyserver
cipherbed-keyserver_SOURCES := $(wildcard tls/keyserver/*.c) tls/common/admission.c $(UTIL_SOURCES)
cipherbed-keyserver_LIBS := $(USE_LIBRARY) -ljansson -lm
cipherbed-keyserver_MISSING := $(cipherbed_MISSING)
cipherbed-keyserver_FIX := $(cipherbed_FIX)

TARGETS += $(if $(cipherbed-keyserver_MISSING),,$(LIBEXEC)/keyserver)
$(LIBEXEC)/keyserver: | $(BUILD)/bin/cipherbed-keyserver
	@mkdir -p $(@D) && ln -sfnr $| $@
