/* The keys that protect session tickets. All workers share them. */
#ifndef TLS_PROXY_TICKETS_H
#define TLS_PROXY_TICKETS_H

#include <openssl/ssl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* A key seals tickets for one period, and opens them for this many more. */
enum { PERIODS_PER_TICKET_LIFETIME = 2 };

struct ticket_key {
    uint8_t name[16], cipher[32], mac[32];
};

struct tickets {
    OSSL_LIB_CTX *library;
    EVP_CIPHER *cipher;
    pthread_mutex_t lock;
    struct ticket_key keys[1 + PERIODS_PER_TICKET_LIFETIME]; /* the newest first */
};

/* Close them even on failure. */
bool tickets_open(struct tickets *tickets, OSSL_LIB_CTX *library);
void tickets_close(struct tickets *tickets);

/* Makes a new key, and wipes the oldest. False if OpenSSL has no random bytes. */
bool tickets_rotate(struct tickets *tickets);

/* Does the work of the callback of SSL_CTX_set_tlsext_ticket_key_evp_cb, and has its results. */
int tickets_prepare(struct tickets *tickets, const SSL *ssl, uint8_t *name, uint8_t *iv,
                    EVP_CIPHER_CTX *cipher, EVP_MAC_CTX *mac, bool sealing);

#endif
