/* The RSA private operations of many connections, gathered into batches. */
#ifndef TLS_PROVIDER_RSA_QUEUE_H
#define TLS_PROVIDER_RSA_QUEUE_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>
#include <stddef.h>

#include "tls/provider/instance.h"

/* An RSA key on one instance, whose lock guards it. */
struct rsa_handle {
    struct instance *instance;
    cb_op op;
    cb_key *key;    /* NULL if the backend declined it */
    unsigned users; /* references: one from the rsa_key, and one from each request */
    struct rsa_handle *next;
};

void rsa_queue_init(struct rsa_queue *queue);

/* The raw private operation on `len` bytes, in place. Inside an async job it pauses. CB_BUSY means
 * that the process forked meanwhile: ask again, with a new handle. */
cb_status rsa_queue_run(struct rsa_handle *handle, uint8_t *block, size_t len, cb_error *error);

/* The caller of these two holds the instance's lock, or is its only user. */
void rsa_queue_drain(void *argument); /* an instance, as instance_free passes it */
void rsa_handle_release(struct rsa_handle *handle);

#endif
