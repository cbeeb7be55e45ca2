# Big-number arithmetic for x86-64: one number at a time, and several at a time in aesni/lanes.
# A backend that lists AESNI_ARITHMETIC_SOURCES gets both, and needs BIGNUM_SOURCES too.

AESNI_ARITHMETIC_SOURCES := $(wildcard aesni/bignum/*.c aesni/lanes/*.c) \
    $(GEN)/aesni/mulx.S $(GEN)/aesni/fma.S
AESNI_BIGNUM_SOURCES := backends/aesni/rsa.c $(AESNI_ARITHMETIC_SOURCES) $(BIGNUM_SOURCES)
AESNI_SOURCES += $(AESNI_BIGNUM_SOURCES)

# These lanes round by adding a constant and taking it away again, which fast maths would undo.
FLAGS_aesni/lanes/fma.c := -mavx2 -mfma -fno-fast-math
$(call use_avx512,$(wildcard aesni/lanes/ifma*.c))
