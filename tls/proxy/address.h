/* Socket addresses as people write them: HOST:PORT, [IPV6]:PORT, :PORT or PORT. */
#ifndef TLS_PROXY_ADDRESS_H
#define TLS_PROXY_ADDRESS_H

#include <netdb.h>
#include <stdbool.h>

#define ADDRESS_TEXT_SIZE 96

enum address_use { ADDRESS_TO_LISTEN, ADDRESS_TO_CONNECT };

/* Without a host the address is 127.0.0.1. Complains, naming `option`, and returns NULL on failure;
 * otherwise the list is for freeaddrinfo. */
struct addrinfo *address_resolve(const char *option, const char *text, enum address_use use);

const char *address_format(const struct sockaddr *address, char text[ADDRESS_TEXT_SIZE]);

/* Opens `count` sockets that listen on one address, among which the kernel spreads connections, and
 * writes the address that they got. Complains on failure. */
bool address_listen(const struct addrinfo *address, int *sockets, size_t count,
                    char bound_text[ADDRESS_TEXT_SIZE]);

#endif
