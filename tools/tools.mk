# The speed targets that the project sets itself, each as a command that measures them.

MYPY_PATHS += tools/x86_targets.py

.PHONY: bench-x86
bench-x86: all ## measure aesni against the best peer, beside its targets and floors (3 minutes)
	@mkdir -p $(RESULTS)
	@$(PYTHON) tools/x86_targets.py $(CIPHERBED) $(RESULTS)
