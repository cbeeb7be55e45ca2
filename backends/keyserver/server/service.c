#include "backends/keyserver/server/server.h"

#include <cipherbed/backend.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/util/memory.h"

enum { MAX_OPEN_JOBS = 256, MESSAGES_PER_TURN = 64 };

struct client_key {
    uint64_t id;  /* first, as the key of the search tree */
    size_t users; /* its client, and each unfinished job */
    cb_op op;
    cb_key *key; /* NULL if it was refused, for the reason below */
    cb_status status;
    cb_error error;
};

struct job {
    struct job *next;
    struct client *client;
    struct client_key *key;
    cb_batch batch;
    cb_job job;
    cb_report report;
    struct message message; /* the request, and then the answer */
};

static void append(struct job_list *list, struct job *job) {
    job->next = NULL;
    *(list->first ? &list->last->next : &list->first) = job;
    list->last = job;
}

/* ---- Keys */

static int compare_ids(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static struct client_key *find_key(const struct client *client, uint64_t id) {
    struct client_key *const *found = tfind(&id, &client->keys, compare_ids);
    return found ? *found : NULL;
}

static void release_key(void *held) {
    struct client_key *key = held;
    if (--key->users == 0) {
        cb_key_free(key->key);
        free(key);
    }
}

static bool add_key(struct service *service, struct client *client, const struct message *message) {
    if (find_key(client, message->key) || client->key_count == MAX_KEYS_PER_CLIENT ||
        CB_OP_ALGORITHM(message->op) != CB_RSA_PRIVATE) {
        return false;
    }
    struct client_key *key = xcalloc(1, sizeof *key);
    *key = (struct client_key){.id = message->key, .users = 1, .op = message->op};
    const cb_key_material material = {.size = sizeof material,
                                      .n = message_part(message, 0),
                                      .e = message_part(message, 1),
                                      .p = message_part(message, 2),
                                      .q = message_part(message, 3)};
    key->status =
        message->flags & FLAG_CONSTANT_TIME && !service->is_constant_time
            ? cb_fail(
                  &key->error, CB_BAD_ARGUMENT,
                  "the key server's backend is no longer constant-time, and so was given no key")
            : cb_key_new(service->backend, key->op, &material, &key->key, &key->error);
    if (!tsearch(key, &client->keys, compare_ids)) {
        release_key(key);
        return false;
    }
    client->key_count++;
    return true;
}

static bool forget_key(struct client *client, uint64_t id) {
    struct client_key *key = find_key(client, id);
    if (key) {
        tdelete(key, &client->keys, compare_ids);
        client->key_count--;
        release_key(key);
    }
    return key != NULL;
}

/* ---- Answers */

static void drop_first_answer(struct client *client) {
    struct job *job = client->answers.first;
    client->answers.first = job->next;
    client->open_jobs--;
    message_wipe(&job->message);
    free(job);
}

void client_disconnect(struct client *client) {
    if (client->fd >= 0) {
        close(client->fd);
        client->fd = -1;
        tdestroy(client->keys, release_key);
        client->keys = NULL;
    }
    while (client->answers.first) {
        drop_first_answer(client);
    }
}

static void send_answers(struct client *client) {
    while (client->answers.first) {
        const enum transfer outcome =
            client->fd < 0 ? TRANSFER_CLOSED
                           : message_send(client->fd, &client->answers.first->message);
        if (outcome == TRANSFER_LATER) {
            return;
        }
        (outcome == TRANSFER_DONE ? drop_first_answer : client_disconnect)(client);
    }
}

static void answer(struct service *service, struct job *job, cb_status status,
                   const cb_error *error) {
    struct message *message = &job->message;
    message->type = MESSAGE_ANSWER;
    message->status = status;
    message->flags = 0;
    if (status != CB_OK) {
        const cb_bytes reason = {(const uint8_t *)error->message, strlen(error->message)};
        message_set_parts(message, &reason, 1);
    }
    for (uint32_t i = 0; i < job->report.counter_count; i++) {
        const cb_counter *counter = &job->report.counters[i];
        cb_report_add(&service->totals, counter->name, counter->value, counter->out_of);
        if (counter->value && strcmp(counter->name, "grouped_jobs") == 0) {
            message->flags |= ANSWER_GROUPED;
        }
    }
    service->jobs++;
    service->failed_jobs += status != CB_OK;
    release_key(job->key);
    append(&job->client->answers, job);
    send_answers(job->client);
}

void service_poll(struct service *service, bool wait) {
    struct job *next = service->in_flight.first;
    service->in_flight.first = NULL;
    for (struct job *job = next; job; job = next) {
        next = job->next;
        cb_error error;
        const cb_status status = cb_poll(service->backend, &job->batch, wait, &error);
        if (status == CB_PENDING) {
            append(&service->in_flight, job);
        } else {
            answer(service, job, status, &error);
        }
    }
}

/* ---- Requests */

/* The batch has no flags, so the library blinds the input and verifies the result. */
static bool start_job(struct service *service, struct client *client,
                      const struct message *message) {
    struct client_key *key = find_key(client, message->key);
    if (!key || message->part_lens[1] || message->part_lens[2] || message->part_lens[3]) {
        return false;
    }
    struct job *job = xcalloc(1, sizeof *job);
    job->client = client;
    job->key = key;
    job->message = *message;
    job->report.size = sizeof job->report;
    job->job = (cb_job){.key = key->key,
                        .in = job->message.parts,
                        .in_len = message->part_lens[0],
                        .out = job->message.parts,
                        .out_len = message->part_lens[0]};
    job->batch = (cb_batch){.size = sizeof job->batch,
                            .op = key->op,
                            .jobs = &job->job,
                            .count = 1,
                            .report = &job->report};
    key->users++;
    client->open_jobs++;

    cb_error error = key->error;
    cb_status status = key->key ? cb_submit(service->backend, &job->batch, &error) : key->status;
    if (status == CB_BUSY) {
        service_poll(service, true);
        status = cb_submit(service->backend, &job->batch, &error);
    }
    if (status == CB_OK) {
        append(&service->in_flight, job);
    } else {
        answer(service, job, status, &error);
    }
    return true;
}

static bool answer_hello(const struct service *service, const struct client *client) {
    struct message hello = {.type = MESSAGE_HELLO,
                            .flags = service->is_constant_time ? FLAG_CONSTANT_TIME : 0};
    return message_send(client->fd, &hello) != TRANSFER_LATER;
}

/* False if the message breaks the protocol. */
static bool handle_message(struct service *service, struct client *client,
                           const struct message *message) {
    switch (message->type) {
    case MESSAGE_HELLO:
        return answer_hello(service, client);
    case MESSAGE_KEY:
        return add_key(service, client, message);
    case MESSAGE_FORGET:
        return forget_key(client, message->key);
    case MESSAGE_JOB:
        return start_job(service, client, message);
    default:
        return false;
    }
}

bool client_may_send(const struct client *client) {
    return client->fd >= 0 && client->open_jobs < MAX_OPEN_JOBS;
}

void service_exchange(struct service *service, struct client *client) {
    send_answers(client);
    for (int i = 0; i < MESSAGES_PER_TURN && client_may_send(client); i++) {
        struct message message = {0};
        const enum transfer outcome = message_receive(client->fd, &message);
        if (outcome == TRANSFER_LATER) {
            return;
        }
        if (outcome != TRANSFER_DONE || !handle_message(service, client, &message)) {
            service->dropped_clients += outcome != TRANSFER_CLOSED;
            client_disconnect(client);
        }
        message_wipe(&message);
    }
}
