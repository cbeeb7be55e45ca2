/* The worker's side of the protocol. */
#ifndef HARNESS_WORKER_SERVER_SERVE_H
#define HARNESS_WORKER_SERVER_SERVE_H

#include "harness/worker/messages.h"

/* Zeroed at first. */
struct server {
    cb_backend *backend;
    char *spec;
    struct bench *bench;
};

/* Writes the reply to one request. False if that is malformed or out of turn. */
bool serve(struct server *server, uint32_t type, struct wire *request, struct wire *reply);
void server_close(struct server *server);

#endif
