# Built only for the tests and the linters, so that it never appears among the real backends.
TEST_PLUGINS += example
example_SOURCES := backends/example/example.c
