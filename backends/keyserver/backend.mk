BACKENDS += keyserver
keyserver_SOURCES := $(wildcard backends/keyserver/*.c) tls/keyserver/protocol.c
