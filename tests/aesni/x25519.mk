X25519_FIELDS := scalar fma ifma ifma-plain
TEST_PROGRAMS += $(addprefix x25519-,$(X25519_FIELDS))

FLAGS_tests/aesni/x25519_fma.c = $(X25519_FMA_FLAGS)
$(call use_avx512,tests/aesni/x25519_ifma.c)
x25519-scalar_SOURCES := tests/aesni/x25519_scalar.c
x25519-fma_SOURCES := tests/aesni/x25519_fma.c
x25519-ifma_SOURCES := tests/aesni/x25519_ifma.c
x25519-ifma-plain_SOURCES := $(call plain,$(x25519-ifma_SOURCES))
$(foreach name,$(X25519_FIELDS),$(eval x25519-$(name)_MISSING = $$(aesni_MISSING)))
