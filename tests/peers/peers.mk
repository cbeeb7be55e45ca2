# The ipp backend on a stand-in for crypto_mb, so that its multi-buffer paths run without IFMA.
TEST_PLUGINS += ipp-stand-in
ipp-stand-in_SOURCES = $(ipp_SOURCES) $(wildcard tests/peers/crypto_mb*_stand_in.c)
ipp-stand-in_LIBS = $(filter-out %/libcrypto_mb.a,$(ipp_LIBS)) $(gmp_LIBS)
ipp-stand-in_MISSING = $(strip $(ipp_MISSING) $(gmp_MISSING))
FLAGS_tests/peers/ = $(FLAGS_backends/ipp/)

# The ipp backend on the code paths of older CPUs.
TEST_PLUGINS += ipp-older-cpu
ipp-older-cpu_SOURCES = $(filter %.c,$(ipp_SOURCES)) tests/peers/ipp_older_cpu.c
ipp-older-cpu_LIBS = $(ipp_LIBS)
ipp-older-cpu_MISSING = $(ipp_MISSING)
