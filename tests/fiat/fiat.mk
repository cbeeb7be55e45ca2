TEST_PROGRAMS += fiat-scheduler fiat-secrets

fiat-scheduler_SOURCES := tests/fiat/scheduler_driver.c backends/fiat/scheduler.c

fiat-secrets_SOURCES = tests/fiat/secrets.c $(call plain,$(fiat_SOURCES))
FIAT_LACKS_VALGRIND := $(if $(call has_header,valgrind/memcheck.h),,Valgrind is not installed)
fiat-secrets_MISSING = $(strip $(fiat_MISSING) $(FIAT_LACKS_VALGRIND))
