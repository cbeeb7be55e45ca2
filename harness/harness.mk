# libcipherbed, the worker and the command line.

APT_BUILD += libjansson-dev libssl-dev

LIBRARY := $(BUILD)/lib/libcipherbed.so
library_SOURCES := $(wildcard harness/core/*.c)
library_LIBS := -ldl
TARGETS += $(LIBRARY)

$(LIBRARY).1: $(call objects,$(library_SOURCES))
	$(call step,LINK,$@) $(call link,library) $(SHARED) -Wl,-soname,$(@F)
$(LIBRARY): $(LIBRARY).1
	@ln -sf $(<F) $@

# For NAME_LIBS: finds the library from bin/, tests/ and lib/*/, wherever the tree is moved.
USE_LIBRARY := $(LIBRARY) '-Wl,-rpath,$$ORIGIN/../lib:$$ORIGIN/..'
