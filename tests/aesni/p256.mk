TEST_PROGRAMS += p256-words p256-fma p256-ifma p256-ifma-plain

FLAGS_tests/aesni/p256_fma.c = $(FLAGS_aesni/p256/curve_fma.c)
$(call use_avx512,tests/aesni/p256_ifma.c)
p256-words_SOURCES := tests/aesni/p256_words.c $(GEN)/aesni/p256.S
p256-fma_SOURCES := tests/aesni/p256_fma.c
p256-ifma_SOURCES := tests/aesni/p256_ifma.c
p256-ifma-plain_SOURCES := $(call plain,$(p256-ifma_SOURCES))
$(foreach name,words fma ifma ifma-plain,$(eval p256-$(name)_MISSING = $$(aesni_MISSING)))
