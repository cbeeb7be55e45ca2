TEST_PROGRAMS += rsa-secrets rsa-environment
RSA_PROBE_SOURCES = tests/aesni/rsa_trial.c aesni/cpu.c $(AESNI_BIGNUM_SOURCES)

rsa-environment_SOURCES = tests/aesni/rsa_environment.c $(RSA_PROBE_SOURCES)
rsa-environment_MISSING = $(aesni_MISSING)

rsa-secrets_SOURCES = tests/aesni/rsa_secrets.c $(call plain,$(RSA_PROBE_SOURCES))
RSA_LACKS_VALGRIND := $(if $(call has_header,valgrind/memcheck.h),,Valgrind is not installed)
rsa-secrets_MISSING = $(strip $(aesni_MISSING) $(RSA_LACKS_VALGRIND))
