/* The parts of `cipherbed keyserver` that its event loop, in main.c, drives. */
#ifndef BACKENDS_KEYSERVER_SERVER_SERVER_H
#define BACKENDS_KEYSERVER_SERVER_SERVER_H

#include <sys/stat.h>

#include "backends/keyserver/protocol.h"

/* ---- listener.c: the socket in the file system, which only its owner can use */

struct listener {
    int fd;
    struct sockaddr_un address;
    struct stat file;
};

/* Replaces a socket that a dead server left, and nothing else. */
bool listener_open(struct listener *listener, const char *path, cb_error *error);

/* Removes the socket, unless another has taken its place. */
void listener_close(struct listener *listener);

/* ---- service.c: clients' keys and jobs on one backend. Each job is a batch of its own, so that it
 * is answered as soon as the backend has finished it. */

struct job_list {
    struct job *first, *last;
};

/* A client outlives its connection until the backend has finished its jobs. */
struct client {
    int fd;     /* -1 once it is gone */
    void *keys; /* a search tree */
    size_t key_count;
    size_t open_jobs;        /* received, and not yet answered */
    struct job_list answers; /* for which the socket had no room */
};

struct service {
    cb_backend *backend;
    bool is_constant_time;
    struct job_list in_flight; /* the oldest first */
    uint64_t jobs, failed_jobs, clients, dropped_clients, refused_clients;
    cb_report totals; /* of the backend's counters */
};

/* False while the client has too many jobs open. Its socket then fills up, and it has to wait. */
bool client_may_send(const struct client *client);

/* Sends the client's waiting answers, and handles a limited number of its messages. */
void service_exchange(struct service *service, struct client *client);

/* Answers the jobs that the backend finishes: with `wait`, all of them. */
void service_poll(struct service *service, bool wait);

void client_disconnect(struct client *client);

#endif
