# The generated loops of the aesni backend's symmetric kernels.

MYPY_PATHS += aesni/kernelgen

$(GEN)/aesni/cbc.S $(GEN)/aesni/sha.S: $(GEN)/aesni/%.S: $(wildcard aesni/kernelgen/*.py)
	$(call step,GEN,$@) PYTHONPATH=aesni $(PYTHON) -m kernelgen $* >$@
