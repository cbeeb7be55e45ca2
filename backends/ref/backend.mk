BACKENDS += ref
ref_SOURCES := $(wildcard backends/ref/*.c)

# The backend whose answers the others are held to.
ORACLE := ref
