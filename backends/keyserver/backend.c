/* The keyserver backend: sends RSA private jobs to `cipherbed keyserver`. */
#include "backends/keyserver/client.h"
#include "backends/options.h"
#include "backends/rows.h"
#include "harness/util/time.h"

#include <errno.h>

#define MAX_IN_FLIGHT 4096
#define MAX_PATIENCE_SECONDS 3600
#define HOW_TO_START "start `cipherbed keyserver --socket PATH`, and use keyserver:socket=PATH"

struct instance {
    row_table rows;
    struct client client;
    size_t key_count;
};

static const cb_option_help option_help[] = {
    {"socket", "PATH", "where `cipherbed keyserver` listens (no default)"},
    {"patience", "SECONDS", "how long jobs wait for a server that is silent or gone (default 5)"},
};

/* A key is counted even if it is refused, because release_key is called for it then too. */
static cb_status prepare_key(const row_call *call, const cb_key_material *material, void *key) {
    struct instance *self = call->context;
    if (++self->key_count > MAX_KEYS_PER_CLIENT) {
        return cb_fail(call->error, CB_TOO_LARGE,
                       "a client of the key server has a limit of %d keys", MAX_KEYS_PER_CLIENT);
    }
    const uint32_t declared = rows_find(&self->rows, call->op)->capability.flags;
    struct message *message = &((struct remote_key *)key)->message;
    message->type = MESSAGE_KEY;
    message->key = self->client.keys++;
    message->op = call->op;
    message->flags = declared & CB_CAP_CONSTANT_TIME ? FLAG_CONSTANT_TIME : 0;
    const cb_bytes parts[] = {material->n, material->e, material->p, material->q};
    message_set_parts(message, parts, CB_COUNT(parts));
    return CB_OK;
}

static void release_key(const row_call *call, void *key) {
    struct instance *self = call->context;
    client_forget(&self->client, key);
    self->key_count--;
}

static const key_type rsa_key_type = {sizeof(struct remote_key), prepare_key, release_key};

static cb_status submit(const row_call *call, cb_work *work) {
    struct instance *self = call->context;
    struct batch *batch = work->ticket = calloc(1, sizeof *batch);
    if (!batch) {
        return cb_fail(call->error, CB_NO_MEMORY, "no memory for the batch");
    }
    batch->work = work;
    client_submit(&self->client, batch);
    return CB_OK;
}

static cb_status poll_work(void *instance, cb_work *work, int wait, cb_error *error) {
    struct batch *batch = work->ticket;
    while (batch->unanswered > 0) {
        client_exchange(&((struct instance *)instance)->client, wait);
        if (!wait && batch->unanswered > 0) {
            return CB_PENDING;
        }
    }
    cb_report_add(work->report, "grouped_jobs", batch->grouped, 0);
    cb_report_add(work->report, "single_jobs", work->count - batch->grouped, 0);
    *error = batch->error;
    free(batch);
    return CB_OK;
}

/* This connection is closed again. Keys go over one that is made by the process that has work. */
static cb_status find_server(const struct client *client, uint32_t *flags, cb_error *error) {
    if (server_greet(&client->address, (int)(client->patience_ns / (NS_PER_SECOND / 1000)),
                     flags)) {
        return CB_OK;
    }
    char reason[sizeof error->message];
    (void)snprintf(reason, sizeof reason, "no key server answers at %s: %s",
                   client->address.sun_path, strerror(errno));
    return cb_unavailable(error, reason, HOW_TO_START);
}

static cb_status open_backend(const cb_option *options, uint64_t count, cb_info *info,
                              void **instance, cb_error *error) {
    option_reader reader = {options, count, error, CB_OK};
    const char *path = option_text(&reader, "socket");
    const uint64_t seconds = option_number(&reader, "patience", 1, MAX_PATIENCE_SECONDS, 5);
    if (reader.status != CB_OK) {
        return reader.status;
    }
    if (!path) {
        return cb_unavailable(error, "no server is named", HOW_TO_START);
    }
    struct client client = {.fd = -1, .patience_ns = seconds * NS_PER_SECOND};
    uint32_t flags = 0;
    const cb_status status = socket_address(path, &client.address, error)
                                 ? find_server(&client, &flags, error)
                                 : CB_BAD_ARGUMENT;
    if (status != CB_OK) {
        return status;
    }
    struct instance *self = malloc(sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the backend");
    }
    *self = (struct instance){.client = client};
    const row rows[] = {
        {CB_CAP_RSA(CB_RSA_PRIVATE, flags & FLAG_CONSTANT_TIME ? CB_CAP_CONSTANT_TIME : 0),
         &rsa_key_type, .run = submit},
    };
    rows_add(&self->rows, self, rows, CB_COUNT(rows));
    rows_declare(&self->rows, info);
    info->max_in_flight = MAX_IN_FLIGHT;
    *instance = self;
    return CB_OK;
}

static void close_backend(void *instance) {
    client_close(&((struct instance *)instance)->client);
    free(instance);
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "keyserver",
    .summary = "RSA private jobs, sent to a key server that batches for many processes",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_backend,
    .close = close_backend,
    .prepare_key = rows_prepare_key,
    .free_key = rows_free_key,
    .submit = rows_run,
    .poll = poll_work,
};
