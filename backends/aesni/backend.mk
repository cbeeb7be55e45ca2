-include aesni/bignum/bignum.mk

BACKENDS += aesni
aesni_SOURCES := backends/aesni/backend.c backends/aesni/symmetric.c \
    $(wildcard aesni/*.c aesni/aes/*.c aesni/sha/*.c) $(AESNI_BIGNUM_SOURCES)

ifeq ($(IS_X86_64),)
aesni_MISSING := it is x86-64 code, and the compiler builds for $(TARGET)
aesni_FIX := build on an x86-64 machine
else ifeq ($(call has_command,$(PYTHON)),)
aesni_MISSING := $(PYTHON), which generates its big-number kernels, is not installed
aesni_FIX := install python3, then run make
endif

# Only these files may use more than baseline x86-64, and none runs before the CPU is checked.
FLAGS_aesni/aes/ := -msse4.1 -maes -mpclmul
FLAGS_aesni/aes/tier_avx2.c := -mavx2
FLAGS_aesni/aes/tier_vaes.c := -mavx2 -mvaes -mvpclmulqdq
FLAGS_aesni/sha/ := -msse4.1 -msha
