BACKENDS += ipsec-mb
ipsec-mb_SOURCES := $(wildcard backends/ipsec-mb/*.c)
ipsec-mb_LIBS := -lIPSec_MB

# The header aligns its key structure only if LINUX is defined.
FLAGS_backends/ipsec-mb/ := -DLINUX -DNO_COMPAT_IMB_API_053

ifeq ($(IS_X86_64),)
ipsec-mb_MISSING := intel-ipsec-mb exists only for x86-64
ipsec-mb_FIX := use an x86-64 machine
else
APT_BUILD += libipsec-mb-dev
ipsec-mb_MISSING := $(if $(call has_header,backends/ipsec-mb/library.h),,\
    intel-ipsec-mb 1.3 or later is not installed)
ipsec-mb_FIX := install libipsec-mb-dev 1.3 or later, then run make
endif
