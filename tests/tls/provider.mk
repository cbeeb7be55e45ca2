TEST_PROGRAMS += provider-trials
provider-trials_SOURCES := tests/tls/provider_trials.c
provider-trials_LIBS = $(USE_PROVIDER) -pthread
provider-trials_MISSING = $(provider_MISSING)

TEST_PROGRAMS += provider-hosted
provider-hosted_SOURCES := tests/tls/provider_hosted.c
provider-hosted_LIBS := -ldl
provider-hosted_MISSING = $(provider_MISSING)
