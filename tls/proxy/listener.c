#include "tls/proxy/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "harness/util/admission.h"
#include "harness/util/terminal.h"

/* So that a flood of clients cannot keep the loop from its connections and its orders. */
#define CLIENTS_PER_TURN 256

static void on_clients(uv_poll_t *watch, int status, int events);

static void on_pause_over(uv_timer_t *pause) {
    struct listener *listener = pause->data;
    (void)uv_poll_start(&listener->watch, UV_READABLE, on_clients);
}

static void refuse(struct listener *listener, const char *cause) {
    counters_add(&listener->set->counters, COUNT_REFUSED, 1);
    if (may_complain(listener->set, &listener->quiet_until_ms)) {
        complain("refusing clients: %s", cause);
    }
}

static void admit(struct listener *listener, int client) {
    struct proxy *proxy = listener->set->proxy;
    if (atomic_fetch_add(&proxy->open_connections, 1) < proxy->settings->max_connections) {
        connection_start(listener->set, client);
        return;
    }
    atomic_fetch_sub(&proxy->open_connections, 1);
    char cause[128];
    (void)snprintf(cause, sizeof cause, "%" PRIu64 " connections are open, the most that %s allows",
                   proxy->settings->max_connections,
                   proxy->settings->is_short_of_files ? "`ulimit -n`" : "--max-connections");
    refuse(listener, cause);
    close(client);
}

static void stall(struct listener *listener, const char *cause) {
    if (may_complain(listener->set, &listener->quiet_until_ms)) {
        complain("cannot accept clients, who must wait: %s", cause);
    }
    (void)uv_poll_stop(&listener->watch);
    (void)uv_timer_start(&listener->pause, on_pause_over, ADMISSION_PAUSE_MS, 0);
}

static void on_clients(uv_poll_t *watch, int status, int events) {
    (void)events;
    struct listener *listener = watch->data;
    if (status < 0) {
        stall(listener, uv_strerror(status));
        return;
    }
    for (int i = 0, client; i < CLIENTS_PER_TURN; i++) {
        switch (admission_take(listener->fd, &listener->spare, &client)) {
        case ADMISSION_ACCEPTED:
            admit(listener, client);
            break;
        case ADMISSION_SHED:
            refuse(listener, strerror(errno));
            break;
        case ADMISSION_STALLED:
            stall(listener, strerror(errno));
            return;
        case ADMISSION_NONE:
            return;
        }
    }
}

int listener_open(struct listener *listener, struct connection_set *set, int fd) {
    listener->set = set;
    listener->watch.data = listener->pause.data = listener;
    int error = uv_timer_init(set->loop, &listener->pause);
    error = error ? error : uv_tcp_init(set->loop, &listener->socket);
    error = error ? error : uv_tcp_open(&listener->socket, fd);
    error = error ? error : uv_poll_init(set->loop, &listener->watch, fd);
    if (error) {
        return error;
    }
    listener->fd = fd;
    listener->spare = admission_spare();
    listener->is_open = true;
    return uv_poll_start(&listener->watch, UV_READABLE, on_clients);
}

void listener_close(struct listener *listener) {
    if (!listener->is_open) {
        return;
    }
    listener->is_open = false;
    uv_close((uv_handle_t *)&listener->watch, NULL); /* before its descriptor goes */
    uv_close((uv_handle_t *)&listener->socket, NULL);
    uv_close((uv_handle_t *)&listener->pause, NULL);
    if (listener->spare >= 0) {
        close(listener->spare);
    }
}
