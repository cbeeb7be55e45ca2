# Big-number arithmetic for x86-64: one number at a time, and four at a time in aesni/lanes.
# A backend that lists AESNI_ARITHMETIC_SOURCES gets both.

AESNI_ARITHMETIC_SOURCES := $(wildcard aesni/bignum/*.c aesni/lanes/*.c) \
    $(GEN)/aesni/bignum/mulx.S $(GEN)/aesni/lanes/fma.S
AESNI_BIGNUM_SOURCES := backends/aesni/rsa.c $(AESNI_ARITHMETIC_SOURCES)
MYPY_PATHS += aesni/bignum/generate_mulx.py aesni/lanes/generate_fma.py

# The lanes round by adding a constant and taking it away again, which fast maths would undo.
FLAGS_aesni/lanes/lanes.c := -mavx2 -mfma -fno-fast-math

$(GEN)/aesni/bignum/mulx.S: aesni/bignum/generate_mulx.py
	$(call step,GEN,$@) $(PYTHON) $< >$@
$(GEN)/aesni/lanes/fma.S: aesni/lanes/generate_fma.py
	$(call step,GEN,$@) $(PYTHON) $< >$@
