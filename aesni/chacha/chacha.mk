# ChaCha20-Poly1305 for the aesni backend.

AESNI_SOURCES += $(wildcard aesni/chacha/*.c) $(GEN)/aesni/chacha.S

# These files use more than baseline x86-64, and none runs before the CPU is checked. The vectoriser
# would move Poly1305's words in pairs, which stalls when they have just been written singly.
FLAGS_aesni/chacha/ := -msse4.1 -fno-tree-vectorize
FLAGS_aesni/chacha/tier_avx2.c := -mavx2 -mbmi2
$(call use_avx512,aesni/chacha/tier_avx512.c)
