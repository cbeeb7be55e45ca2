TEST_PLUGINS += check-flawed
check-flawed_SOURCES := tests/check/flawed.c
check-flawed_LIBS := -ldl
