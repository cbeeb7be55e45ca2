TEST_PLUGINS += scripted
scripted_SOURCES := tests/core/scripted.c
