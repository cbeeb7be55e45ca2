TEST_PROGRAMS += invert-driver
invert-driver_SOURCES := tests/aesni/invert_driver.c aesni/curves/invert.c
invert-driver_MISSING = $(aesni_MISSING)
