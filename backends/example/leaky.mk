# Backends that give right answers and declare constant time, but leak. They are test plug-ins too.

LEAKY_EXHIBITS := $(basename $(notdir $(wildcard backends/example/leaky/exhibits/*.c)))
TEST_PLUGINS += $(LEAKY_EXHIBITS:%=leaky-%)
$(foreach name,$(LEAKY_EXHIBITS), \
    $(eval leaky-$(name)_SOURCES := backends/example/leaky/exhibits/$(name).c backends/example/leaky/frame.c) \
    $(eval leaky-$(name)_LIBS := -Wl,--as-needed -lcrypto))

gallery: $(LEAKY_EXHIBITS:%=$(BUILD)/tests/leaky-%.so)
