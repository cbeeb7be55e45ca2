/* Clients' keys and jobs on one backend. Each job is a batch of its own, so that it is answered as
 * soon as the backend's scheduler has dealt with it. */
#ifndef BACKENDS_KEYSERVER_SERVER_SERVICE_H
#define BACKENDS_KEYSERVER_SERVER_SERVICE_H

#include "backends/keyserver/protocol.h"

struct job_list {
    struct job *first, *last;
};

/* It outlives its connection until the backend has finished its jobs. */
struct client {
    int fd;     /* -1 once it is gone */
    void *keys; /* a search tree */
    size_t key_count;
    size_t open_jobs;        /* heard, and not yet answered */
    struct job_list answers; /* for which the socket had no room */
};

struct service {
    cb_backend *backend;
    bool is_constant_time;
    struct job_list in_flight; /* the oldest first */
    uint64_t jobs, failed_jobs, clients, dropped_clients, refused_clients;
    cb_report totals; /* of the backend's counters */
};

/* False while it has too many jobs open; its socket then holds it back. */
bool client_may_speak(const struct client *client);

/* Sends what waits, and hears a fair share of what the client has said. */
void service_attend(struct service *service, struct client *client);

/* Answers the jobs that the backend finishes: with `wait`, all of them. */
void service_advance(struct service *service, bool wait);

void client_hang_up(struct client *client);

#endif
