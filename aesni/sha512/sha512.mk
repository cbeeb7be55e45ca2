# SHA-384, SHA-512 and their HMACs for the aesni backend.

AESNI_SOURCES += $(wildcard aesni/sha512/*.c) $(GEN)/aesni/sha512.S

# These files use more than baseline x86-64, and none runs before the CPU is checked. The vectoriser
# would move the rounds' words into vectors and back.
FLAGS_aesni/sha512/ := -msse4.1 -fno-tree-vectorize -falign-functions=64
FLAGS_aesni/sha512/tier_avx2.c := -mavx2 -mbmi -mbmi2
$(call use_avx512,aesni/sha512/tier_avx512.c)
