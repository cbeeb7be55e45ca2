# RSA and modexp for the aesni backend.

AESNI_BIGNUM_SOURCES := backends/aesni/rsa.c $(wildcard aesni/bignum/*.c) \
    $(GEN)/aesni/bignum/mulx.S
MYPY_PATHS += aesni/bignum/generate_mulx.py

$(GEN)/aesni/bignum/mulx.S: aesni/bignum/generate_mulx.py
	$(call step,GEN,$@) $(PYTHON) $< >$@
