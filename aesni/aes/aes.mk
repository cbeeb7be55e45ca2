# AES and GHASH for the aesni backend.

AESNI_SOURCES += $(wildcard aesni/aes/*.c) $(GEN)/aesni/cbc.S

# These files use more than baseline x86-64, and none runs before the CPU is checked.
FLAGS_aesni/aes/ := -msse4.1 -maes -mpclmul
# Alignment keeps speed from moving with the link order. The vectoriser would read two of a job's
# pointers at once, which stalls when they have just been written singly.
FLAGS_aesni/aes/ += -falign-functions=64 -falign-loops=64 -fno-tree-vectorize
FLAGS_aesni/aes/tier_avx2.c := -mavx2
FLAGS_aesni/aes/tier_vaes.c := -mavx2 -mvaes -mvpclmulqdq
$(call use_avx512,aesni/aes/tier_avx512.c)
