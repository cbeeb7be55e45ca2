BACKENDS += table
table_SOURCES := $(wildcard backends/table/*.c)
