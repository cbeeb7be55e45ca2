# `make install` and the wheel. docs/install.md describes both.

MYPY_PATHS += mk/packaging/installer mk/packaging/hatch_hooks.py
WHEEL_BUILDER := $(shell grep -o 'hatchling==[0-9.]*' pyproject.toml)
PIP_TEST += $(WHEEL_BUILDER)
APT_TEST += groff-base openssl pkgconf

PREFIX ?= /usr/local
WHEEL_DIR ?= $(BUILD)/dist

# A build under sudo would leave root's files in the checkout.
NO_BUILD ?= $(and $(SUDO_USER),$(wildcard $(CIPHERBED)))

# What an installation needs from PyPI: all but the compiler and the static libraries.
PIP_RUN = $(sort $(filter-out nvidia-% ipp-crypto-%,$(PIP_BUILD)))

INSTALLER = PYTHONPATH=mk/packaging:python CIPHERBED_BUILD=$(BUILD) $(PYTHON) -B -m installer
INSTALL_FROM = --build $(BUILD) --venv $(VENV)

# make leaves the ~ of PREFIX=~/.local alone, and so do most shells.
INSTALL_ROOT = $(call quote,$(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX)))

.PHONY: install uninstall wheel wheel-tree wheel-requirements installable
install: installable ## install under PREFIX (default: /usr/local), staged in DESTDIR if given
	@$(INSTALLER) install $(INSTALL_ROOT) $(INSTALL_FROM) $(PIP_RUN:%=--package %)

uninstall: ## remove what `make install` put under PREFIX
	@$(INSTALLER) uninstall $(INSTALL_ROOT)

wheel: ## build a wheel for this platform, in build/dist
	@$(SETUP) pip $(VENV) $(WHEEL_BUILDER)
	+@$(VENV)/bin/python -P -m hatchling build --target wheel --directory $(call quote,$(WHEEL_DIR))

# mk/packaging/hatch_hooks.py calls these two.
wheel-tree: installable
	@$(INSTALLER) wheel-tree $(call quote,$(WHEEL_TREE)) $(INSTALL_FROM)
wheel-requirements:
	@printf '%s\n' $(PIP_RUN)

# Without the command line there is nothing to install, so that is said before the long build.
# Set-up may yet bring its headers, which only a second make can see.
.PHONY: command-line-buildable
installable:
	+@$(if $(NO_BUILD),,$(if $(NO_APT),,$(MAKE) setup &&) $(MAKE) command-line-buildable && $(MAKE) all)
command-line-buildable:
	$(if $(cipherbed_MISSING),$(error cipherbed cannot be built: $(strip $(cipherbed_MISSING)). \
	    Fix: $(cipherbed_FIX)))
