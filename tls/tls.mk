# Each program under tls/ describes itself in a .mk beside this one, which the Makefile includes.
# This holds what they share.

CREDENTIAL_SOURCES := tls/common/credential_files.c

# Real clients and servers, which the tests start on loopback.
APT_TEST += curl gnutls-bin haproxy nginx openssl
