# Each folder of kernels adds its own to AESNI_SOURCES.
include $(sort $(wildcard aesni/*/*.mk))

BACKENDS += aesni
aesni_SOURCES := $(sort $(wildcard backends/aesni/*.c aesni/*.c) $(AESNI_SOURCES))

ifeq ($(IS_X86_64),)
aesni_MISSING := it is x86-64 code, and the compiler builds for $(TARGET)
aesni_FIX := build on an x86-64 machine
else ifeq ($(call has_command,$(PYTHON)),)
aesni_MISSING := $(PYTHON), which generates some of its kernels, is not installed
aesni_FIX := install python3, then run make
endif
