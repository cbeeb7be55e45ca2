/* The instances of one backend, and which thread uses which. */
#ifndef TLS_PROVIDER_POOL_H
#define TLS_PROVIDER_POOL_H

#include "tls/provider/instance.h"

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

#endif
