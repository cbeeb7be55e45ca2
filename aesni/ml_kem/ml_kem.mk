# ML-KEM, and the SHA-3 inside it, for the aesni backend.

AESNI_SOURCES += $(wildcard aesni/ml_kem/*.c) $(GEN)/aesni/keccak.S $(GEN)/aesni/ml_kem.S

# These files use more than baseline x86-64, and none runs before the CPU is checked.
FLAGS_aesni/ml_kem/tier_sse.c := -msse4.1
FLAGS_aesni/ml_kem/tier_avx2.c := -mavx2
$(call use_avx512,aesni/ml_kem/tier_avx512.c)
