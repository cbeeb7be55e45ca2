# `cipherbed certs`.

PROGRAMS += cipherbed-certs
cipherbed-certs_SOURCES = $(wildcard tls/certs/*.c) $(CREDENTIAL_SOURCES) $(UTIL_SOURCES)
cipherbed-certs_LIBS := -lcrypto -lm
cipherbed-certs_MISSING := $(cipherbed_MISSING)
cipherbed-certs_FIX := $(cipherbed_FIX)

TARGETS += $(if $(cipherbed-certs_MISSING),,$(LIBEXEC)/certs)
$(LIBEXEC)/certs: | $(BUILD)/bin/cipherbed-certs
	@mkdir -p $(@D) && ln -sfnr $| $@
