# The project's own figures: its x86 targets, and the reference run.

MYPY_PATHS += tools/x86_targets.py tools/headline_chart.py
REFERENCE_FILES = $(addprefix $(RESULTS)/,check.json bench.json fiat.json)

.PHONY: bench-x86
bench-x86: all ## measure aesni against the best peer, beside its targets and floors (3 minutes)
	@mkdir -p $(RESULTS)
	@$(PYTHON) tools/x86_targets.py $(CIPHERBED) $(RESULTS)

.PHONY: reference
reference: report ## replace the reference run in results/ with a new one; use an idle machine
	$(CIPHERBED) bench --backend fiat,aesni,ipp --op rsa-2048-private --batch 64 --seconds 5 \
	    --json $(RESULTS)/fiat.json
	$(CIPHERBED) report $(REFERENCE_FILES) -o $(RESULTS)/report.md
	$(PYTHON) tools/headline_chart.py $(RESULTS)/bench.json >$(RESULTS)/headline.svg
	cp $(REFERENCE_FILES) $(RESULTS)/report.md $(RESULTS)/headline.svg results/
