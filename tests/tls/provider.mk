TEST_PROGRAMS += provider-trials
provider-trials_SOURCES := tests/tls/provider_trials.c
provider-trials_LIBS = $(USE_PROVIDER) -pthread
provider-trials_MISSING = $(provider_MISSING)
