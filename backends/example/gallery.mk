# Backends that are wrong on purpose. They are test plug-ins, so `cipherbed list` never shows them.

EXHIBITS := $(basename $(notdir $(wildcard backends/example/gallery/exhibits/*.c)))
TEST_PLUGINS += $(EXHIBITS:%=gallery-%)
$(foreach name,$(EXHIBITS), \
    $(eval gallery-$(name)_SOURCES := backends/example/gallery/exhibits/$(name).c backends/example/gallery/frame.c) \
    $(eval gallery-$(name)_LIBS := -ldl -Wl,--as-needed -lcrypto))

.PHONY: gallery
gallery: backend-ref $(EXHIBITS:%=$(BUILD)/tests/gallery-%.so) ## build the faulty plug-ins of backends/example/gallery/
