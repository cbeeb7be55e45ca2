# X25519 for the aesni backend.

AESNI_SOURCES += $(wildcard aesni/x25519/*.c) $(GEN)/aesni/x25519.S

# The vectoriser would read limbs in pairs, which stalls when they have just been written singly.
FLAGS_aesni/x25519/ := -fno-tree-vectorize
# These lanes round by adding a constant and taking it away again, which fast maths would undo.
X25519_FMA_FLAGS := -mavx2 -mfma -fno-fast-math
# The kernels clear the vectors' upper halves as they return, and not after every multiplication.
FLAGS_aesni/x25519/fma.c := $(X25519_FMA_FLAGS) -mno-vzeroupper
$(call use_avx512,aesni/x25519/ifma.c)
