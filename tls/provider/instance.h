/* Open backends, and which thread uses which. */
#ifndef TLS_PROVIDER_INSTANCE_H
#define TLS_PROVIDER_INSTANCE_H

#include <cipherbed/cipherbed.h>
#include <pthread.h>
#include <stdbool.h>

#include "tls/provider/rsa_queue.h"

/* What becomes of an operation that the backend does not declare constant-time. */
enum timing_policy {
    VARIABLE_TIME_LEFT_OUT, /* OpenSSL does it */
    VARIABLE_TIME_REFUSED,  /* the provider does not load */
    VARIABLE_TIME_ALLOWED
};

/* An open backend. It lives as long as its pool, and any thread may use it under its lock, so a key
 * stays where it was prepared when its EVP context moves to another thread. */
struct instance {
    pthread_mutex_t lock;
    cb_backend *backend;
    enum timing_policy policy;
    bool shared; /* several threads bring their work here */
    struct rsa_queue queue;
    void *stack;
    unsigned generation; /* of the process that opened it */
    unsigned node, threads;
    struct instance *next;
};

/* The instances of one backend. */
struct pool;

/* Opens the calling thread's instance at once, so that a bad spec fails here. */
struct pool *pool_open(const char *spec, const char *sharing, enum timing_policy policy,
                       cb_error *error);
void pool_close(struct pool *pool);
const char *pool_spec(const struct pool *pool);
enum timing_policy pool_policy(const struct pool *pool);

/* Only for the thread that opened the pool, before it forks. */
const cb_info *pool_info(struct pool *pool);

/* The calling thread's instance, opened if need be. NULL on failure. */
struct instance *pool_instance(struct pool *pool, cb_error *error);

/* Whether it was opened before a fork. Then its lock, device and sockets are the parent's, and
 * nothing in it may be touched. */
bool instance_is_inherited(const struct instance *instance);

/* Calls `work` on a stack that is large enough for any backend, even inside an async job, and with
 * a default library context that does not lead back to the provider. The caller holds the lock. */
void instance_call(struct instance *instance, void (*work)(void *), void *argument);

/* These three also need the lock. */
cb_status instance_key_new(struct instance *instance, cb_op op, const cb_key_material *material,
                           cb_key **key, cb_error *error);
void instance_key_free(struct instance *instance, cb_key *key);
cb_status instance_run(struct instance *instance, cb_op op, cb_job *job, cb_error *error);

#endif
