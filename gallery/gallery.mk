# Backends that are wrong on purpose. They are test plug-ins, so `cipherbed list` never shows them.

EXHIBITS := $(basename $(notdir $(wildcard gallery/exhibits/*.c)))
TEST_PLUGINS += $(EXHIBITS:%=gallery-%)
$(foreach name,$(EXHIBITS), \
    $(eval gallery-$(name)_SOURCES := gallery/exhibits/$(name).c gallery/frame.c) \
    $(eval gallery-$(name)_LIBS := -ldl -Wl,--as-needed -lcrypto))

.PHONY: gallery
gallery: backend-ref $(EXHIBITS:%=$(BUILD)/tests/gallery-%.so) ## build the faulty plug-ins of gallery/
