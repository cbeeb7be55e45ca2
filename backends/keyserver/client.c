#include "backends/keyserver/client.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/util/time.h"

enum { RETRY_MS = 10, LONGEST_WAIT_MS = 100, NS_PER_MS = 1000000 };

/* After a fork this closes only the child's copy of the socket, and the parent's stays open. */
void client_close(struct client *client) {
    if (client->fd >= 0) {
        close(client->fd);
    }
    client->fd = -1;
    client->is_blocked = false;
    free(client->forgotten);
    client->forgotten = NULL;
    client->forgotten_count = 0;
    for (struct batch *batch = client->first; batch; batch = batch->next) {
        batch->next_to_send = 0;
    }
}

static void disconnect(struct client *client, const char *cause) {
    cb_fail(&client->failure, CB_DEVICE_ERROR, "the key server at %s failed: %s",
            client->address.sun_path, cause);
    client_close(client);
}

static bool is_connected(struct client *client) {
    if (client->fd >= 0 && client->process != getpid()) {
        client_close(client);
        client->next_attempt_ns = 0;
    }
    return client->fd >= 0;
}

static void reconnect(struct client *client) {
    const uint64_t now = now_ns();
    if (now < client->next_attempt_ns) {
        return;
    }
    client->next_attempt_ns = now + (uint64_t)RETRY_MS * NS_PER_MS;
    client->fd = socket_connect(&client->address);
    client->process = getpid();
    client->connections++;
    if (client->fd < 0) {
        disconnect(client, strerror(errno));
    } else if (!peer_is_trusted(client->fd)) {
        disconnect(client, "it belongs to another user, and so was given no key");
    }
}

/* Whether the transfer was done. Disconnects if it failed for good. */
static bool check_transfer(struct client *client, enum transfer outcome) {
    if (outcome == TRANSFER_CLOSED || outcome == TRANSFER_GARBAGE) {
        disconnect(client, outcome == TRANSFER_CLOSED ? "it hung up"
                                                      : "it sent something other than an answer");
    }
    return outcome == TRANSFER_DONE;
}

/* ---- Sending */

static bool send_message(struct client *client, struct message *message) {
    const enum transfer outcome = message_send(client->fd, message);
    client->is_blocked = outcome == TRANSFER_LATER;
    return check_transfer(client, outcome);
}

static bool send_task(struct client *client, const cb_task *task, uint64_t job) {
    struct remote_key *key = task->key;
    if (key->connection != client->connections && !send_message(client, &key->message)) {
        return false;
    }
    key->connection = client->connections;
    struct message message = {.type = MESSAGE_JOB, .job = job, .key = key->message.key};
    message_set_parts(&message, &(cb_bytes){task->in, task->len}, 1);
    const bool sent = send_message(client, &message);
    message_wipe(&message);
    return sent;
}

static void send_all(struct client *client) {
    for (; client->forgotten_count > 0; client->forgotten_count--) {
        struct message message = {.type = MESSAGE_FORGET,
                                  .key = client->forgotten[client->forgotten_count - 1]};
        if (!send_message(client, &message)) {
            return;
        }
    }
    for (struct batch *batch = client->first; batch; batch = batch->next) {
        for (; batch->next_to_send < batch->work->count; batch->next_to_send++) {
            const cb_task *task = &batch->work->tasks[batch->next_to_send];
            if (task->status == CB_PENDING &&
                !send_task(client, task, batch->first_job + batch->next_to_send)) {
                return;
            }
        }
    }
}

void client_forget(struct client *client, const struct remote_key *key) {
    if (!is_connected(client) || key->connection != client->connections) {
        return;
    }
    uint64_t *longer = realloc(client->forgotten, (client->forgotten_count + 1) * sizeof *longer);
    if (!longer) {
        client_close(client); /* the server then drops all our keys */
        return;
    }
    client->forgotten = longer;
    client->forgotten[client->forgotten_count++] = key->message.key;
    send_all(client);
}

/* ---- Receiving */

static void fail_task(struct batch *batch, cb_task *task, cb_status status, cb_bytes reason) {
    task->status = status;
    if (!batch->error.message[0]) {
        cb_fail(&batch->error, status, "%.*s", (int)reason.len, (const char *)reason.data);
    }
}

/* False unless the message answers a task that is waiting. */
static bool take_answer(struct client *client, const struct message *message) {
    struct batch *batch = client->first, *previous = NULL;
    while (batch && message->job - batch->first_job >= batch->next_to_send) {
        previous = batch;
        batch = batch->next;
    }
    if (!batch || message->type != MESSAGE_ANSWER || message->status == CB_PENDING) {
        return false;
    }
    cb_task *task = &batch->work->tasks[message->job - batch->first_job];
    const cb_bytes part = message_part(message, 0);
    if (task->status != CB_PENDING || (message->status == CB_OK && part.len != task->len)) {
        return false;
    }
    if (message->status == CB_OK) {
        memcpy(task->out, part.data, part.len);
        task->status = CB_OK;
    } else {
        fail_task(batch, task, message->status, part);
    }
    batch->grouped += (message->flags & ANSWER_GROUPED) != 0;
    if (--batch->unanswered == 0) {
        *(previous ? &previous->next : &client->first) = batch->next;
        client->last = batch->next ? client->last : previous;
    }
    client->silent_ns = 0;
    return true;
}

static void receive_all(struct client *client) {
    struct message message;
    enum transfer outcome = TRANSFER_DONE;
    while (client->first && check_transfer(client, outcome)) {
        outcome = message_receive(client->fd, &message);
        if (outcome == TRANSFER_DONE && !take_answer(client, &message)) {
            outcome = TRANSFER_GARBAGE;
        }
    }
    message_wipe(&message);
}

/* ---- Waiting */

static void fail_all(struct client *client) {
    if (client->fd >= 0) {
        disconnect(client, "it did not answer in time");
    }
    const char *text = client->failure.message;
    for (struct batch *batch = client->first; batch; batch = batch->next) {
        for (uint64_t i = 0; i < batch->work->count; i++) {
            if (batch->work->tasks[i].status == CB_PENDING) {
                fail_task(batch, &batch->work->tasks[i], CB_DEVICE_ERROR,
                          (cb_bytes){(const uint8_t *)text, strlen(text)});
            }
        }
        batch->unanswered = 0;
    }
    client->first = NULL;
}

/* A long gap between polls is the caller's delay, so it does not count as the server's silence. */
static void count_silence(struct client *client) {
    const uint64_t now = now_ns(), gap = now - client->checked_ns;
    const uint64_t longest = (uint64_t)2 * LONGEST_WAIT_MS * NS_PER_MS;
    client->silent_ns += gap < longest ? gap : longest;
    client->checked_ns = now;
}

static void connect_and_send(struct client *client) {
    if (!is_connected(client)) {
        reconnect(client);
    }
    if (client->fd >= 0) {
        send_all(client);
    }
}

void client_submit(struct client *client, struct batch *batch) {
    if (!client->first) {
        client->checked_ns = now_ns();
        client->silent_ns = 0;
    }
    *(client->first ? &client->last->next : &client->first) = batch;
    client->last = batch;
    batch->first_job = client->jobs;
    batch->unanswered = batch->work->count;
    client->jobs += batch->work->count;
    for (uint64_t i = 0; i < batch->work->count; i++) {
        batch->work->tasks[i].status = CB_PENDING;
    }
    connect_and_send(client);
}

void client_exchange(struct client *client, bool wait) {
    connect_and_send(client);
    if (wait) {
        struct pollfd watch = {client->fd, (short)(POLLIN | (client->is_blocked ? POLLOUT : 0)), 0};
        (void)poll(&watch, 1, client->fd < 0 ? RETRY_MS : LONGEST_WAIT_MS);
    }
    count_silence(client);
    if (client->fd >= 0) {
        receive_all(client);
    }
    if (client->first && client->silent_ns > client->patience_ns) {
        fail_all(client);
    }
}
