BACKENDS += ipp
IPP_VERSION := 2026.2.0
ipp_SOURCES := $(wildcard backends/ipp/*.c) backends/ipp/placement.S

# crypto_mb refers to OpenSSL's BIGNUM calls, though nothing that is used here reaches them.
ipp_LIBS := $(VENV)/lib/libippcp.a $(VENV)/lib/libcrypto_mb.a -lcrypto -Wl,--exclude-libs,ALL

# SHA-1 and ECB are marked deprecated, and crypto_mb would otherwise want OpenSSL's headers.
FLAGS_backends/ipp/ := -isystem $(VENV)/include -isystem $(VENV)/include/aggregator \
    -D_NO_IPP_DEPRECATED -DBN_OPENSSL_DISABLE -DIPPCP_PREVIEW_ML_KEM \
    -DIPP_PACKAGE_VERSION=\"$(IPP_VERSION)\"

ifeq ($(IS_X86_64),)
ipp_MISSING := Intel IPP exists only for x86-64
ipp_FIX := use an x86-64 machine
else
PIP_BUILD += ipp-crypto-include==$(IPP_VERSION) ipp-crypto-static==$(IPP_VERSION)
APT_BUILD += libssl-dev
ifeq ($(and $(wildcard $(VENV)/lib/libippcp.a),$(wildcard $(VENV)/include/ippcp.h)),)
ipp_MISSING := Intel IPP has not been downloaded
ipp_FIX := run make with access to PyPI, and without NO_PIP
else ifeq ($(call has_header,openssl/bn.h),)
ipp_MISSING := Intel IPP links to OpenSSL, which is not installed
ipp_FIX := install libssl-dev, then run make
endif
endif
