TEST_PROGRAMS += symmetric-guard-pages

symmetric-guard-pages_SOURCES := tests/aesni/symmetric_guard_pages.c
symmetric-guard-pages_LIBS := $(USE_LIBRARY)

# The backend with its AVX-512 tier on plain C. Expanded late, since its sources are declared later.
TEST_PLUGINS += aesni-plain
aesni-plain_SOURCES = $(call plain,$(aesni_SOURCES))
aesni-plain_MISSING = $(aesni_MISSING)
