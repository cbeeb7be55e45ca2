# The project's own figures: its x86 targets, the reference run, and the proxy beside haproxy.

MYPY_PATHS += mk/figures/x86_targets.py mk/figures/headlines.py mk/figures/bench_tls
REFERENCE_FILES = $(REPORT_FILES) $(addprefix $(RESULTS)/,keyserver.json named.json)

.PHONY: bench-x86
bench-x86: all ## measure aesni against the best peer, beside its targets and floors (8 minutes)
	@mkdir -p $(RESULTS)
	@$(PYTHON) mk/figures/x86_targets.py $(CIPHERBED) $(RESULTS)

.PHONY: reference
reference: REPORT_SECONDS = 300
reference: report ## replace the reference run in results/, and the headlines; use an idle machine
	cd $(RESULTS) && $(call quote,$(CURDIR)/mk/figures/reference) $(call quote,$(abspath $(CIPHERBED)))
	$(CIPHERBED) report $(REFERENCE_FILES) -o $(RESULTS)/report.md
	$(PYTHON) mk/figures/headlines.py $(RESULTS)/bench.json README.md results/headline.svg
	cp $(REFERENCE_FILES) $(RESULTS)/report.md results/

.PHONY: bench-tls
bench-tls: all ## measure the TLS proxy beside haproxy (BENCH_ARGS='--quick handshakes')
	@$(SETUP) apt haproxy openssl
	@$(WITH_UNPACKED) PYTHONPATH=python:mk/figures $(PYTHON) -m bench_tls --build $(BUILD) $(BENCH_ARGS)
