TEST_PLUGINS += actor
actor_SOURCES := tests/cli/actor.c
actor_LIBS := $(USE_LIBRARY) -pthread

TEST_PROGRAMS += whole-core
whole-core_SOURCES := tests/cli/whole_core.c harness/bench/whole_core.c
whole-core_LIBS := -lm

TEST_PROGRAMS += floors
floors_SOURCES = tests/cli/floors.c $(filter-out harness/cli/%,$(cipherbed_SOURCES))
floors_LIBS = $(cipherbed_LIBS)

TEST_PROGRAMS += leads
leads_SOURCES = tests/cli/leads.c $(filter-out harness/cli/%,$(cipherbed_SOURCES))
leads_LIBS = $(cipherbed_LIBS)

TEST_PROGRAMS += core-clock
core-clock_SOURCES := tests/cli/core_clock.c harness/worker/server/core_clock.c

TEST_PLUGINS += other-cpu
other-cpu_SOURCES := tests/cli/other_cpu.c
other-cpu_LIBS := -ldl
