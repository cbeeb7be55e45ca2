# What the library loads for a backend whose name ends in .py. It lies in a folder of its own, so
# that it is not listed as a backend.

PYTHON_LOADER := $(BUILD)/lib/cipherbed/loaders/python.so
MODULES += python-loader
python-loader_SOURCES := $(wildcard backends/python/*.c)
python-loader_LIBS = $(USE_LIBRARY) -ldl
TARGETS += $(PYTHON_LOADER)

$(PYTHON_LOADER): $(call objects,$(python-loader_SOURCES)) $(LIBRARY) | python-links
	$(call step,LINK,$@) $(call link,python-loader) $(SHARED)
