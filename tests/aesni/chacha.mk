TEST_PROGRAMS += poly1305-driver poly1305-driver-plain

$(call use_avx512,tests/aesni/poly1305_driver.c)
poly1305-driver_SOURCES := tests/aesni/poly1305_driver.c $(GEN)/aesni/chacha.S
poly1305-driver_MISSING = $(aesni_MISSING)
poly1305-driver-plain_SOURCES := $(call plain,$(poly1305-driver_SOURCES))
poly1305-driver-plain_MISSING = $(aesni_MISSING)
