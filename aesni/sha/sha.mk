# SHA and HMAC for the aesni backend.

# The library takes these too.
AESNI_NONCE_SOURCES := $(wildcard aesni/sha/*.c) $(GEN)/aesni/sha.S
AESNI_SOURCES += $(AESNI_NONCE_SOURCES)

# These files use more than baseline x86-64, and none runs before the CPU is checked.
FLAGS_aesni/sha/ := -msse4.1
$(call use_avx512,aesni/sha/vectors.c)
