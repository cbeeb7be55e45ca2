# The ipp backend on a stand-in for crypto_mb, so that its multi-buffer path runs without IFMA.
TEST_PLUGINS += ipp-stand-in
ipp-stand-in_SOURCES = $(ipp_SOURCES) tests/peers/crypto_mb_stand_in.c
ipp-stand-in_LIBS = $(filter-out %/libcrypto_mb.a -lcrypto,$(ipp_LIBS)) $(gmp_LIBS)
ipp-stand-in_MISSING = $(strip $(ipp_MISSING) $(gmp_MISSING))
FLAGS_tests/peers/ = $(FLAGS_backends/ipp/)
