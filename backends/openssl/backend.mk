BACKENDS += openssl
APT_BUILD += libssl-dev
OPENSSL_ADAPTER := $(filter-out %/backend.c,$(wildcard backends/openssl/*.c))
openssl_SOURCES := backends/openssl/backend.c $(OPENSSL_ADAPTER)
openssl_LIBS := -ldl
openssl_MISSING := $(if $(call has_header,openssl/core_names.h),,OpenSSL 3 is not installed)
openssl_FIX := install libssl-dev 3.0 or later, then run make
