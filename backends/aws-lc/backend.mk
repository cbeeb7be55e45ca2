BACKENDS += aws-lc
aws-lc_SOURCES := $(wildcard backends/aws-lc/*.c) backends/openssl/bignum.c

# Linked statically and hidden, since many of its symbols have OpenSSL's names.
aws-lc_LIBS := $(PEERS)/aws-lc/lib/libcrypto.a -pthread -Wl,--exclude-libs,ALL
FLAGS_backends/aws-lc/ := -isystem $(PEERS)/aws-lc/include

ifeq ($(wildcard $(AWS_LC_FETCHED)),)
aws-lc_MISSING := AWS-LC has not been fetched
aws-lc_FIX := install cargo or micromamba, then run make peers
else ifeq ($(filter $(shell uname -m)-%,$(TARGET)),)
aws-lc_MISSING := AWS-LC was built for another architecture
aws-lc_FIX := run make peers on a machine of this architecture
else
$(call objects,$(wildcard backends/aws-lc/*.c)): $(AWS_LC_FETCHED)

# An installation takes share/ whole.
AWS_LC_LICENCE := $(BUILD)/share/doc/cipherbed/LICENSE.aws-lc
$(BUILD)/lib/cipherbed/aws-lc.so: | $(AWS_LC_LICENCE)
$(AWS_LC_LICENCE): $(AWS_LC_FETCHED)
	$(call step,COPY,$@) cp $(PEERS)/aws-lc/LICENSE $@
endif
