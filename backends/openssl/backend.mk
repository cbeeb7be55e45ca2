BACKENDS += openssl
APT_BUILD += libssl-dev
openssl_SOURCES := $(wildcard backends/openssl/*.c)
openssl_LIBS := -lcrypto
openssl_MISSING := $(if $(call has_header,openssl/core_names.h),,OpenSSL 3 is not installed)
openssl_FIX := install libssl-dev 3.0 or later, then run make
