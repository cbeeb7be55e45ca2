# Each program under tls/ describes itself in a .mk beside this one, which the Makefile includes.
# This holds what their tests share: real clients and servers, started on loopback.

APT_TEST += curl gnutls-bin haproxy nginx openssl
