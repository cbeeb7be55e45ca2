/* The keyserver backend: hands RSA private jobs to `cipherbed keyserver`. */
#include "backends/keyserver/link.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "harness/util/time.h"

#define MAX_IN_FLIGHT 4096
#define MAX_PATIENCE_SECONDS 3600
#define HOW_TO_START "start `cipherbed keyserver --socket PATH`, and use keyserver:socket=PATH"

struct instance {
    struct link link;
    size_t key_count;
    uint32_t key_flags;
    cb_capability capability; /* constant-time if the server's backend is */
};

static const cb_option_help option_help[] = {
    {"socket", "PATH", "where `cipherbed keyserver` listens (no default)"},
    {"patience", "SECONDS", "how long jobs wait for a server that is silent or gone (default 5)"},
};

/* It only asks: the connection that carries keys is made by the process that has work. */
static cb_status find_server(const struct link *link, uint32_t *flags, cb_error *error) {
    if (server_greet(&link->address, (int)(link->patience_ns / (NS_PER_SECOND / 1000)), flags)) {
        return CB_OK;
    }
    char reason[sizeof error->message];
    (void)snprintf(reason, sizeof reason, "no key server answers at %s: %s", link->address.sun_path,
                   strerror(errno));
    return cb_unavailable(error, reason, HOW_TO_START);
}

static cb_status open_backend(const cb_option *options, uint64_t count, cb_info *info,
                              void **instance, cb_error *error) {
    const char *path = cb_option_value(options, count, "socket", NULL);
    const char *patience = cb_option_value(options, count, "patience", "5");
    char *end = NULL;
    const uint64_t seconds = strtoull(patience, &end, 10);
    if (!isdigit((unsigned char)*patience) || *end || seconds < 1 ||
        seconds > MAX_PATIENCE_SECONDS) {
        return cb_fail(error, CB_BAD_ARGUMENT, "patience must be 1 to %d seconds, not '%s'",
                       MAX_PATIENCE_SECONDS, patience);
    }
    if (!path) {
        return cb_unavailable(error, "no server is named", HOW_TO_START);
    }
    struct link link = {.fd = -1, .patience_ns = seconds * NS_PER_SECOND};
    uint32_t flags = 0;
    const cb_status status = socket_address(path, &link.address, error)
                                 ? find_server(&link, &flags, error)
                                 : CB_BAD_ARGUMENT;
    if (status != CB_OK) {
        return status;
    }
    struct instance *self = malloc(sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the backend");
    }
    *self = (struct instance){
        .link = link,
        .key_flags = flags & FLAG_CONSTANT_TIME,
        .capability =
            CB_CAP_RSA(CB_RSA_PRIVATE, flags & FLAG_CONSTANT_TIME ? CB_CAP_CONSTANT_TIME : 0)};
    info->capabilities = &self->capability;
    info->capability_count = 1;
    info->max_in_flight = MAX_IN_FLIGHT;
    *instance = self;
    return CB_OK;
}

static void close_backend(void *instance) {
    link_close(&((struct instance *)instance)->link);
    free(instance);
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material, void **key,
                             cb_error *error) {
    struct instance *self = instance;
    if (self->key_count == MAX_KEYS_PER_CLIENT) {
        return cb_fail(error, CB_TOO_LARGE, "a client of the key server has a limit of %d keys",
                       MAX_KEYS_PER_CLIENT);
    }
    struct remote_key *remote = calloc(1, sizeof *remote);
    if (!remote) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a key");
    }
    remote->message.type = MESSAGE_KEY;
    remote->message.key = self->link.keys++;
    remote->message.op = op;
    remote->message.flags = self->key_flags;
    const cb_bytes parts[] = {material->n, material->e, material->p, material->q};
    message_set_parts(&remote->message, parts, CB_COUNT(parts));
    self->key_count++;
    *key = remote;
    return CB_OK;
}

static void free_key(void *instance, cb_op op, void *key) {
    (void)op;
    struct instance *self = instance;
    link_forget(&self->link, key);
    self->key_count--;
    cb_wipe(key, sizeof(struct remote_key));
    free(key);
}

static cb_status submit(void *instance, cb_work *work, cb_error *error) {
    struct errand *errand = work->ticket = calloc(1, sizeof *errand);
    if (!errand) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the batch");
    }
    errand->work = work;
    link_begin(&((struct instance *)instance)->link, errand);
    return CB_OK;
}

static cb_status poll_work(void *instance, cb_work *work, int wait, cb_error *error) {
    struct errand *errand = work->ticket;
    while (errand->unanswered > 0) {
        link_exchange(&((struct instance *)instance)->link, wait);
        if (!wait && errand->unanswered > 0) {
            return CB_PENDING;
        }
    }
    cb_report_add(work->report, "grouped_jobs", errand->grouped, 0);
    cb_report_add(work->report, "single_jobs", work->count - errand->grouped, 0);
    *error = errand->error;
    free(errand);
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "keyserver",
    .summary = "RSA private jobs, sent to a key server that batches for many processes",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_backend,
    .close = close_backend,
    .prepare_key = prepare_key,
    .free_key = free_key,
    .submit = submit,
    .poll = poll_work,
};
