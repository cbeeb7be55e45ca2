# Portable multi-precision arithmetic. It needs only libc and the ABI's headers.

# For backends. They never link number.c, whose multiplication checks their RSA results.
BIGNUM_SOURCES := bignum/invert.c bignum/limbs.c bignum/modulus.c
BIGNUM_LIBRARY_SOURCES := $(BIGNUM_SOURCES) bignum/number.c
