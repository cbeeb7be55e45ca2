/* A client's connection to the key server. It keeps every key and unanswered task, and says them
 * again on a new connection: after a fork, or when the server has restarted. */
#ifndef BACKENDS_KEYSERVER_LINK_H
#define BACKENDS_KEYSERVER_LINK_H

#include <cipherbed/backend.h>
#include <sys/types.h>

#include "backends/keyserver/protocol.h"

struct remote_key {
    uint64_t connection; /* on which the server last heard it */
    struct message message;
};

/* A batch in flight. Its tasks are the jobs numbered from `first_job`. */
struct errand {
    struct errand *next;
    cb_work *work;
    uint64_t first_job;
    uint64_t next_to_send, unanswered, grouped;
    cb_error error; /* for the first task that failed */
};

/* Zeroed at first, but for the first three members. */
struct link {
    struct sockaddr_un address;
    uint64_t patience_ns;
    int fd; /* or -1 */

    pid_t process; /* that connected */
    uint64_t connections, jobs, keys;
    struct errand *first, *last; /* with unanswered tasks, the oldest first */
    uint64_t *forgotten;         /* keys that the server has yet to be told to drop */
    size_t forgotten_count;
    bool is_blocked; /* there is more to send */
    uint64_t checked_ns, silent_ns, next_attempt_ns;
    cb_error trouble; /* why there is no connection */
};

/* The errand is zeroed, but for its work. Its tasks are CB_PENDING until they are answered. */
void link_begin(struct link *link, struct errand *errand);

/* Sends and receives what it can. With `wait`, first waits a while for the chance. Once the server
 * has been silent for longer than its patience, it fails every unanswered task. */
void link_exchange(struct link *link, bool wait);

void link_forget(struct link *link, const struct remote_key *key);
void link_close(struct link *link);

#endif
