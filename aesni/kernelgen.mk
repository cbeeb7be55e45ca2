# The generated kernels: $(GEN)/aesni/NAME.S is what aesni/kernelgen/NAME.py writes.

MYPY_PATHS += aesni/kernelgen

$(GEN)/aesni/%.S: aesni/kernelgen/%.py $(wildcard aesni/kernelgen/*.py)
	$(call step,GEN,$@) PYTHONPATH=aesni $(PYTHON) -m kernelgen $* >$@
.PRECIOUS: $(GEN)/aesni/%.S
