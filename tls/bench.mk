# The proxy beside haproxy.

MYPY_PATHS += tls/bench/bench_tls

TEST_PROGRAMS += tls-load
tls-load_SOURCES := $(wildcard tls/bench/*.c) $(UTIL_SOURCES)
tls-load_LIBS := -lssl -lcrypto
tls-load_MISSING := $(if $(call has_header,openssl/decoder.h),,OpenSSL 3 is not installed)

.PHONY: bench-tls
bench-tls: all ## measure the TLS proxy beside haproxy (BENCH_ARGS='--quick handshakes')
	@$(SETUP) apt haproxy openssl
	+@$(MAKE) $(BUILD)/tests/tls-load
	@$(WITH_UNPACKED) PYTHONPATH=tls/bench $(PYTHON) -m bench_tls --build $(BUILD) $(BENCH_ARGS)
