# The load generator of the studies and of `make bench-tls`.

APT_BUILD += libssl-dev
PROGRAMS += cipherbed-http-load
cipherbed-http-load_SOURCES := $(wildcard tls/load/*.c) $(UTIL_SOURCES)
cipherbed-http-load_LIBS := -lssl -lcrypto -pthread
cipherbed-http-load_MISSING := $(if $(call has_header,openssl/core_names.h),,OpenSSL 3 is not installed)
cipherbed-http-load_FIX := install libssl-dev 3.0 or later, then run make
