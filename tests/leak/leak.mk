TEST_PROGRAMS += welch
welch_SOURCES := tests/leak/welch.c harness/leak/welch.c $(UTIL_SOURCES)
welch_LIBS := -ljansson -lm

TEST_PLUGINS += counting
counting_SOURCES := tests/leak/counting.c
