/* The BIO between libssl and a client's socket. libssl reads straight from what libuv received, and
 * its records gather in a buffer, so that one system call carries many. */
#ifndef TLS_PROXY_WIRE_H
#define TLS_PROXY_WIRE_H

#include <openssl/bio.h>
#include <stdbool.h>
#include <stdint.h>

/* A worker has one, which each connection empties after its call into libssl. */
struct outbox {
    uint8_t *data;
    size_t len, capacity;
};

struct wire {
    const uint8_t *unread;
    size_t unread_len;
    uint8_t *kept; /* holds `unread` after wire_keep */
    struct outbox *outbox;
};

BIO_METHOD *wire_method_new(void);

/* The BIO never reports an end of input, only that there is none yet. */
BIO *wire_bio_new(const BIO_METHOD *method, struct wire *wire);

/* Lends `data` to a wire that has nothing unread, until wire_keep. */
void wire_lend(struct wire *wire, const uint8_t *data, size_t len);

/* Copies what is still unread. False if memory ran out. */
bool wire_keep(struct wire *wire);

void wire_drop_unread(struct wire *wire);

#endif
