BACKENDS += rtl
rtl_SOURCES := $(wildcard backends/rtl/*.c)
rtl_MISSING := $(RTL_MISSING)
rtl_FIX := $(RTL_FIX)

RTL_OBJECTS := $(RTL_MODELS:%=$(RTL_OUT)/%/model.o) $(RTL_RUNTIME)
rtl_LIBS := $(RTL_OBJECTS) $(RTL_RUNTIME_LIBS)
$(BUILD)/lib/cipherbed/rtl.so: $(RTL_OBJECTS)

# "ge 213.0" in sbox_tower.figures becomes the fact {"sbox_tower.ge", "213.0"}.
$(call objects,backends/rtl/backend.c): $(GEN)/rtl/synthesis.inc
$(GEN)/rtl/synthesis.inc: $(RTL_FIGURES) FORCE
	@$(call write_if_changed,"$$(for file in $(RTL_FIGURES); do \
	    sed "s/\(.*\) \(.*\)/{\"$$(basename $$file .figures).\1\", \"\2\"},/" $$file; done)")
