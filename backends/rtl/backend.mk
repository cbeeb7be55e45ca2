BACKENDS += rtl
rtl_SOURCES := $(wildcard backends/rtl/*.c)
rtl_MISSING := $(RTL_MISSING)
rtl_FIX := $(RTL_FIX)

RTL_OBJECTS := $(RTL_MODELS:%=$(RTL_OUT)/%/model.o) $(RTL_RUNTIME)
rtl_LIBS := $(RTL_OBJECTS) $(RTL_RUNTIME_LIBS) -ldl
$(BUILD)/lib/cipherbed/rtl.so: $(RTL_OBJECTS)

ifeq ($(RTL_MISSING),)
backend-rtl: | $(RTL_SHIPPED) $(BUILD)/libexec/cipherbed/synth python-links
endif

# "ge 213.0" in sbox_tower.figures becomes the fact {"sbox_tower.ge", "213.0"}, of every model.
# "ecp5.mhz 60.0" in rtl/routed/MODEL.txt becomes a fact of that model.
$(call objects,backends/rtl/backend.c): $(GEN)/rtl/synthesis.inc
$(GEN)/rtl/synthesis.inc: $(RTL_FIGURES) FORCE
	@$(call write_if_changed,"$$($(rtl_facts))")
rtl_facts = for file in $(RTL_FIGURES); do \
    sed "s/\(.*\) \(.*\)/{NULL, {\"$$(basename $$file .figures).\1\", \"\2\"}},/" $$file; done; \
    for file in $(RTL_ROUTED); do \
    sed "1d; s/\([^ ]*\) \(.*\)/{\&rtl_$$(basename $$file .txt), {\"\1\", \"\2\"}},/" $$file; done
