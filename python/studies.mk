# The HTTP client of `cipherbed study`, and `make studies` with the tools that only they need.

APT_BUILD += libssl-dev
PROGRAMS += cipherbed-http-load
cipherbed-http-load_SOURCES := $(wildcard tls/load/*.c)
cipherbed-http-load_LIBS := -lssl -lcrypto -pthread
cipherbed-http-load_MISSING := $(if $(call has_header,openssl/core_names.h),,OpenSSL 3 is not installed)
cipherbed-http-load_FIX := install libssl-dev 3.0 or later, then run make

APT_STUDIES := nginx openssl valgrind
APT_TEST += $(APT_STUDIES)

.PHONY: studies
studies: all ## rerun the five papers' experiments, and write a page for each
	@$(SETUP) apt $(APT_STUDIES) || :
	@status=0; for name in $$($(CIPHERBED) study --list | sed -n 's/^\([a-z-]*\):.*/\1/p'); do \
	    echo "== $$name" >&2; \
	    $(CIPHERBED) study "$$name" -o $(call quote,$(abspath $(RESULTS))/studies) || status=1; \
	done; exit $$status
