# P-256 and ECDSA for the aesni backend.

AESNI_P256_SOURCES := $(wildcard aesni/p256/*.c) $(GEN)/aesni/p256.S $(GEN)/aesni/p256_table.S
AESNI_SOURCES += $(AESNI_P256_SOURCES)

# The vectoriser would read two words at once, which stalls when they have just been written singly.
FLAGS_aesni/p256/ := -fno-tree-vectorize
# These files use more than baseline x86-64, and none runs before the CPU is checked.
FLAGS_aesni/p256/curve_baseline.c := -mssse3
FLAGS_aesni/p256/curve_adx.c := -mavx2
# These lanes round by adding a constant and taking it away again, which fast maths would undo.
FLAGS_aesni/p256/curve_fma.c := -mavx2 -mfma -fno-fast-math
$(call use_avx512,aesni/p256/curve_ifma.c)
