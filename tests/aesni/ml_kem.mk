ML_KEM_BOUNDS := $(addprefix ml-kem-bounds-,sse avx2 avx512 plain)
TEST_PROGRAMS += $(ML_KEM_BOUNDS)
$(foreach program,$(ML_KEM_BOUNDS),$(eval $(program)_MISSING = $$(aesni_MISSING)))

ml-kem-bounds-sse_SOURCES := tests/aesni/ml_kem_bounds_sse.c $(GEN)/aesni/ml_kem.S
ml-kem-bounds-avx2_SOURCES := tests/aesni/ml_kem_bounds_avx2.c $(GEN)/aesni/ml_kem.S
ml-kem-bounds-avx512_SOURCES := tests/aesni/ml_kem_bounds_avx512.c $(GEN)/aesni/ml_kem.S
ml-kem-bounds-plain_SOURCES = $(call plain,$(ml-kem-bounds-avx512_SOURCES))

FLAGS_tests/aesni/ml_kem_bounds_sse.c := -msse4.1
FLAGS_tests/aesni/ml_kem_bounds_avx2.c := -mavx2
$(call use_avx512,tests/aesni/ml_kem_bounds_avx512.c)
