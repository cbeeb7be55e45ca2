#include "backends/keyserver/link.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/util/time.h"

enum { RETRY_MS = 10, LONGEST_WAIT_MS = 100, NS_PER_MS = 1000000 };

/* A child closes only its own copy of the socket, so its parent is not disturbed. */
void link_close(struct link *link) {
    if (link->fd >= 0) {
        close(link->fd);
    }
    link->fd = -1;
    link->is_blocked = false;
    free(link->forgotten);
    link->forgotten = NULL;
    link->forgotten_count = 0;
    for (struct errand *errand = link->first; errand; errand = errand->next) {
        errand->next_to_send = 0;
    }
}

static void lose(struct link *link, const char *cause) {
    cb_fail(&link->trouble, CB_DEVICE_ERROR, "the key server at %s failed: %s",
            link->address.sun_path, cause);
    link_close(link);
}

static bool is_connected(struct link *link) {
    if (link->fd >= 0 && link->process != getpid()) {
        link_close(link);
        link->next_attempt_ns = 0;
    }
    return link->fd >= 0;
}

static void reconnect(struct link *link) {
    const uint64_t now = now_ns();
    if (now < link->next_attempt_ns) {
        return;
    }
    link->next_attempt_ns = now + (uint64_t)RETRY_MS * NS_PER_MS;
    link->fd = socket_connect(&link->address);
    link->process = getpid();
    link->connections++;
    if (link->fd < 0) {
        lose(link, strerror(errno));
    } else if (!peer_is_trusted(link->fd)) {
        lose(link, "it belongs to another user, and so was given no key");
    }
}

static bool went_through(struct link *link, enum transfer outcome) {
    if (outcome == TRANSFER_CLOSED || outcome == TRANSFER_GARBAGE) {
        lose(link,
             outcome == TRANSFER_CLOSED ? "it hung up" : "it sent something other than an answer");
    }
    return outcome == TRANSFER_DONE;
}

/* ---- Sending */

static bool say(struct link *link, struct message *message) {
    const enum transfer outcome = message_send(link->fd, message);
    link->is_blocked = outcome == TRANSFER_LATER;
    return went_through(link, outcome);
}

static bool say_task(struct link *link, const cb_task *task, uint64_t job) {
    struct remote_key *key = task->key;
    if (key->connection != link->connections && !say(link, &key->message)) {
        return false;
    }
    key->connection = link->connections;
    struct message message = {.type = MESSAGE_JOB, .job = job, .key = key->message.key};
    message_set_parts(&message, &(cb_bytes){task->in, task->len}, 1);
    const bool said = say(link, &message);
    message_wipe(&message);
    return said;
}

static void say_all(struct link *link) {
    for (; link->forgotten_count > 0; link->forgotten_count--) {
        struct message message = {.type = MESSAGE_FORGET,
                                  .key = link->forgotten[link->forgotten_count - 1]};
        if (!say(link, &message)) {
            return;
        }
    }
    for (struct errand *errand = link->first; errand; errand = errand->next) {
        for (; errand->next_to_send < errand->work->count; errand->next_to_send++) {
            const cb_task *task = &errand->work->tasks[errand->next_to_send];
            if (task->status == CB_PENDING &&
                !say_task(link, task, errand->first_job + errand->next_to_send)) {
                return;
            }
        }
    }
}

void link_forget(struct link *link, const struct remote_key *key) {
    if (!is_connected(link) || key->connection != link->connections) {
        return;
    }
    uint64_t *longer = realloc(link->forgotten, (link->forgotten_count + 1) * sizeof *longer);
    if (!longer) {
        link_close(link); /* which makes the server drop them all */
        return;
    }
    link->forgotten = longer;
    link->forgotten[link->forgotten_count++] = key->message.key;
    say_all(link);
}

/* ---- Receiving */

static void fail_task(struct errand *errand, cb_task *task, cb_status status, cb_bytes words) {
    task->status = status;
    if (!errand->error.message[0]) {
        cb_fail(&errand->error, status, "%.*s", (int)words.len, (const char *)words.data);
    }
}

/* False unless it answers a task that is waiting. */
static bool take_answer(struct link *link, const struct message *message) {
    struct errand *errand = link->first, *previous = NULL;
    while (errand && message->job - errand->first_job >= errand->next_to_send) {
        previous = errand;
        errand = errand->next;
    }
    if (!errand || message->type != MESSAGE_ANSWER || message->status == CB_PENDING) {
        return false;
    }
    cb_task *task = &errand->work->tasks[message->job - errand->first_job];
    const cb_bytes part = message_part(message, 0);
    if (task->status != CB_PENDING || (message->status == CB_OK && part.len != task->len)) {
        return false;
    }
    if (message->status == CB_OK) {
        memcpy(task->out, part.data, part.len);
        task->status = CB_OK;
    } else {
        fail_task(errand, task, message->status, part);
    }
    errand->grouped += (message->flags & ANSWER_GROUPED) != 0;
    if (--errand->unanswered == 0) {
        *(previous ? &previous->next : &link->first) = errand->next;
        link->last = errand->next ? link->last : previous;
    }
    link->silent_ns = 0;
    return true;
}

static void hear_all(struct link *link) {
    struct message message;
    enum transfer outcome = TRANSFER_DONE;
    while (link->first && went_through(link, outcome)) {
        outcome = message_receive(link->fd, &message);
        if (outcome == TRANSFER_DONE && !take_answer(link, &message)) {
            outcome = TRANSFER_GARBAGE;
        }
    }
    message_wipe(&message);
}

/* ---- Waiting */

static void give_up(struct link *link) {
    if (link->fd >= 0) {
        lose(link, "it did not answer in time");
    }
    const char *text = link->trouble.message;
    for (struct errand *errand = link->first; errand; errand = errand->next) {
        for (uint64_t i = 0; i < errand->work->count; i++) {
            if (errand->work->tasks[i].status == CB_PENDING) {
                fail_task(errand, &errand->work->tasks[i], CB_DEVICE_ERROR,
                          (cb_bytes){(const uint8_t *)text, strlen(text)});
            }
        }
        errand->unanswered = 0;
    }
    link->first = NULL;
}

/* A long gap between polls is the caller's doing, and is not held against the server. */
static void count_silence(struct link *link) {
    const uint64_t now = now_ns(), gap = now - link->checked_ns;
    const uint64_t longest = (uint64_t)2 * LONGEST_WAIT_MS * NS_PER_MS;
    link->silent_ns += gap < longest ? gap : longest;
    link->checked_ns = now;
}

static void send_what_waits(struct link *link) {
    if (!is_connected(link)) {
        reconnect(link);
    }
    if (link->fd >= 0) {
        say_all(link);
    }
}

void link_begin(struct link *link, struct errand *errand) {
    if (!link->first) {
        link->checked_ns = now_ns();
        link->silent_ns = 0;
    }
    *(link->first ? &link->last->next : &link->first) = errand;
    link->last = errand;
    errand->first_job = link->jobs;
    errand->unanswered = errand->work->count;
    link->jobs += errand->work->count;
    for (uint64_t i = 0; i < errand->work->count; i++) {
        errand->work->tasks[i].status = CB_PENDING;
    }
    send_what_waits(link);
}

void link_exchange(struct link *link, bool wait) {
    send_what_waits(link);
    if (wait) {
        struct pollfd watch = {link->fd, (short)(POLLIN | (link->is_blocked ? POLLOUT : 0)), 0};
        (void)poll(&watch, 1, link->fd < 0 ? RETRY_MS : LONGEST_WAIT_MS);
    }
    count_silence(link);
    if (link->fd >= 0) {
        hear_all(link);
    }
    if (link->first && link->silent_ns > link->patience_ns) {
        give_up(link);
    }
}
