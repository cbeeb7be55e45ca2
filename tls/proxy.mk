# `cipherbed proxy`, a program of its own so that only it needs libuv and libssl.

APT_BUILD += libuv1-dev libssl-dev libjansson-dev

PROGRAMS += cipherbed-proxy
cipherbed-proxy_SOURCES = $(wildcard tls/proxy/*.c) $(CREDENTIAL_SOURCES) \
    $(UTIL_SOURCES)
cipherbed-proxy_LIBS = -luv -lssl $(USE_PROVIDER) -ljansson -pthread
cipherbed-proxy_MISSING := $(if $(and $(call has_header,uv.h,-D_GNU_SOURCE), \
    $(call has_header,openssl/decoder.h),$(call has_header,jansson.h)),, \
    the headers of libuv or OpenSSL 3 or Jansson are not installed)
cipherbed-proxy_FIX := install them (on Debian: apt install libuv1-dev libssl-dev libjansson-dev)

TARGETS += $(if $(cipherbed-proxy_MISSING),,$(BUILD)/libexec/cipherbed/proxy)
$(BUILD)/libexec/cipherbed/proxy: | $(BUILD)/bin/cipherbed-proxy
	$(call step,LINK,$@) ln -sf ../../bin/cipherbed-proxy $@
