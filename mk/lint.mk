# The linters. A folder adds its own as a phony target in LINT_TARGETS, and its Python sources
# (packages or scripts, never tests) to MYPY_PATHS.

APT_LINT += shellcheck
PIP_LINT += clang-format==23.1.5 clang-tidy==23.1.7 mypy==2.5.0 ruff==0.17.8
MYPY_PATHS += mk/architecture.py
LINT_TARGETS += lint-includes lint-names

tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
C_FILES = $(call tracked,'*.c' '*.h' '*.cpp' '*.cu' '*.cl')
SHELL_FILES = $(shell grep -lE '^.!/.*[ /](ba)?sh$$' $(call tracked,))
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out $(BUILD)/% %.S,$(ALL_SOURCES)))

.PHONY: lint lint-all lint-format lint-tidy lint-python lint-shell lint-includes lint-names \
    format $(LINT_TARGETS)
lint: setup-lint ## run every linter
	+@$(MAKE) --keep-going --output-sync lint-all
lint-all: lint-format lint-python lint-shell $(LINT_TARGETS) lint-tidy

lint-format:
	@$(VENV)/bin/clang-format --dry-run --Werror $(C_FILES)

lint-python:
	@$(VENV)/bin/ruff check --quiet .
	@$(VENV)/bin/ruff format --quiet --diff .
	$(if $(MYPY_PATHS),@$(VENV)/bin/mypy $(MYPY_PATHS))

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-includes:
	@$(VENV)/bin/python mk/architecture.py includes $(C_FILES)

lint-names:
	@$(VENV)/bin/python mk/architecture.py names $(call tracked,harness)

# Depending on the object file brings in the source's headers. The analyser's usual budget for a
# function, 225,000 nodes, would cost CI three more minutes.
lint-tidy: $(TIDY_STAMPS)
$(TIDY_STAMPS): $(BUILD)/tidy/%.ok: $(BUILD)/obj/%.o .clang-tidy
	$(call step,TIDY,$*) $(VENV)/bin/clang-tidy --quiet $* -- \
	    -Xclang -analyzer-config -Xclang max-nodes=30000 \
	    $(if $(filter %.cpp,$*),$(CXX_LANGUAGE),$(C_LANGUAGE)) $(call flags_for,$*) && touch $@

format: setup-lint ## reformat the C and Python sources
	@$(VENV)/bin/clang-format -i $(C_FILES)
	@$(VENV)/bin/ruff format --quiet .
