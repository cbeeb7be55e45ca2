/* A client's connection to the key server. It keeps every key and unanswered task, and sends them
 * again on a new connection: after a fork, or when the server has restarted. */
#ifndef BACKENDS_KEYSERVER_CLIENT_H
#define BACKENDS_KEYSERVER_CLIENT_H

#include <cipherbed/backend.h>
#include <sys/types.h>

#include "backends/keyserver/protocol.h"

struct remote_key {
    uint64_t connection; /* the number of the connection that it was last sent on */
    struct message message;
};

/* A batch in flight. Its tasks are the jobs numbered from `first_job`. */
struct batch {
    struct batch *next;
    cb_work *work;
    uint64_t first_job;
    uint64_t next_to_send, unanswered, grouped;
    cb_error error; /* for the first task that failed */
};

/* Set the first three members, and zero the rest. */
struct client {
    struct sockaddr_un address;
    uint64_t patience_ns;
    int fd; /* or -1 */

    pid_t process; /* that connected */
    uint64_t connections, jobs, keys;
    struct batch *first, *last; /* with unanswered tasks, the oldest first */
    uint64_t *forgotten;        /* keys that the server has yet to be told to drop */
    size_t forgotten_count;
    bool is_blocked; /* there is more to send */
    uint64_t checked_ns, silent_ns, next_attempt_ns;
    cb_error failure; /* why there is no connection */
};

/* Set the batch's work, and zero the rest. Its tasks are CB_PENDING until they are answered. */
void client_submit(struct client *client, struct batch *batch);

/* Sends and receives what it can. With `wait`, first waits briefly for the socket. Once the server
 * has been silent for longer than patience_ns, it fails every unanswered task. */
void client_exchange(struct client *client, bool wait);

void client_forget(struct client *client, const struct remote_key *key);
void client_close(struct client *client);

#endif
