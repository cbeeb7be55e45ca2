TEST_PROGRAMS += undeclared-algorithms
undeclared-algorithms_SOURCES := tests/backends/undeclared_algorithms.c
undeclared-algorithms_LIBS := -ldl
