include aesni/aes/aes.mk aesni/sha/sha.mk aesni/bignum/bignum.mk

BACKENDS += aesni
aesni_SOURCES := backends/aesni/backend.c backends/aesni/symmetric.c \
    $(wildcard aesni/*.c) $(AESNI_AES_SOURCES) $(AESNI_SHA_SOURCES) $(AESNI_BIGNUM_SOURCES)

ifeq ($(IS_X86_64),)
aesni_MISSING := it is x86-64 code, and the compiler builds for $(TARGET)
aesni_FIX := build on an x86-64 machine
else ifeq ($(call has_command,$(PYTHON)),)
aesni_MISSING := $(PYTHON), which generates some of its kernels, is not installed
aesni_FIX := install python3, then run make
endif
