BACKENDS += gmp
APT_BUILD += libgmp-dev
gmp_SOURCES := backends/gmp/gmp.c
gmp_LIBS := -lgmp
gmp_MISSING := $(if $(call has_header,gmp.h),,GMP is not installed)
gmp_FIX := install libgmp-dev, then run make
