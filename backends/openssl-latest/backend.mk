BACKENDS += openssl-latest
LATEST_LIBCRYPTO := $(BUILD)/lib/cipherbed/openssl-latest/libcrypto.so
openssl-latest_SOURCES = backends/openssl-latest/backend.c $(OPENSSL_ADAPTER)
openssl-latest_LIBS := -ldl

ifeq ($(wildcard $(OPENSSL_FETCHED)),)
openssl-latest_MISSING := the newest OpenSSL has not been fetched
openssl-latest_FIX := install cargo or micromamba, then run make peers
else
openssl-latest_MISSING = $(openssl_MISSING)
openssl-latest_FIX = $(openssl_FIX)

# The library lies beside the backend, so that the two are installed together.
$(BUILD)/lib/cipherbed/openssl-latest.so: | $(LATEST_LIBCRYPTO)
$(LATEST_LIBCRYPTO): $(OPENSSL_FETCHED)
	$(call step,COPY,$@) cp --remove-destination $(PEERS)/openssl/lib/libcrypto.so.4 $@
endif
