#include "tls/proxy/address.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/util/terminal.h"

static bool is_port(const char *text, enum address_use use) {
    const size_t digits = strspn(text, "0123456789");
    const long port = strtol(text, NULL, 10);
    return digits > 0 && !text[digits] && port <= 65535 && (port > 0 || use == ADDRESS_TO_LISTEN);
}

/* Cuts `text` in place. */
static bool split(char *text, const char **host, const char **port) {
    char *colon = strrchr(text, ':');
    *host = "127.0.0.1";
    *port = colon ? colon + 1 : text;
    if (!colon || colon == text) {
        return true;
    }
    *colon = '\0';
    if (text[0] == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        *host = text + 1;
        return true;
    }
    *host = text;
    return !strpbrk(text, ":[]/");
}

struct addrinfo *address_resolve(const char *option, const char *text, enum address_use use) {
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    char *copy = xstrdup(text);
    const char *host, *port;
    if (!split(copy, &host, &port) || !is_port(port, use)) {
        complain("--%s needs HOST:PORT or [IPV6]:PORT, with a port from %d to 65535, not '%s'",
                 option, use == ADDRESS_TO_CONNECT, text);
    } else {
        const int error = getaddrinfo(host, port, &hints, &found);
        if (error) {
            complain("--%s: cannot resolve '%s': %s", option, host, gai_strerror(error));
        }
    }
    free(copy);
    return found;
}

const char *address_format(const struct sockaddr *address, char text[ADDRESS_TEXT_SIZE]) {
    const bool is_ipv6 = address->sa_family == AF_INET6;
    char host[ADDRESS_TEXT_SIZE - 16] = "unknown", port[8] = "0";
    (void)getnameinfo(address, is_ipv6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in),
                      host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    (void)snprintf(text, ADDRESS_TEXT_SIZE, is_ipv6 ? "[%s]:%s" : "%s:%s", host, port);
    return text;
}

static bool set_option(int fd, int level, int name, int value) {
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

/* The first socket offers to share its port only after it has it, so that a port that another proxy
 * holds is reported and not joined. Accepted sockets inherit TCP_NODELAY. */
static int listen_on(const struct sockaddr *address, socklen_t len, bool is_first) {
    const int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) {
        return -1;
    }
    if (set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) &&
        (address->sa_family != AF_INET6 || set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0)) &&
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, !is_first) && bind(fd, address, len) == 0 &&
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1) && listen(fd, SOMAXCONN) == 0) {
        return fd;
    }
    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool address_listen(const struct addrinfo *address, int *sockets, size_t count,
                    char bound_text[ADDRESS_TEXT_SIZE]) {
    struct sockaddr_storage storage = {0};
    struct sockaddr *bound = (struct sockaddr *)&storage;
    socklen_t len = address->ai_addrlen;
    memcpy(bound, address->ai_addr, len);
    for (size_t i = 0; i < count; i++) {
        sockets[i] = listen_on(bound, len, i == 0);
        if (sockets[i] < 0 || getsockname(sockets[i], bound, &len) != 0) {
            const char *cause = strerror(errno);
            complain("cannot listen on %s: %s", address_format(bound, bound_text), cause);
            return false;
        }
    }
    address_format(bound, bound_text);
    return true;
}
