/* `cipherbed keyserver`: the options and the event loop. */
#include <errno.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "backends/keyserver/server/server.h"
#include "harness/util/admission.h"
#include "harness/util/arguments.h"
#include "harness/util/capabilities.h"
#include "harness/util/terminal.h"
#include "harness/util/time.h"

/* A backend has no descriptor to wait on, so while jobs are open it is polled this often. */
static const struct timespec poll_interval = {.tv_nsec = 250000};
static const struct timespec stall = {.tv_nsec = ADMISSION_PAUSE_MS * 1000000L};

enum { WATCH_SIGNALS, WATCH_LISTENER, WATCH_CLIENTS };

struct server {
    struct service service;
    struct listener listener;
    int signals, spare;
    bool is_stalled; /* the next wait leaves out the listener */
    uint64_t quiet_until_ns;
    struct client **clients;
    size_t client_count;
    struct pollfd *watches;
};

static void print_counters(const struct service *service) {
    json_t *counters = json_object();
    for (uint32_t i = 0; i < service->totals.counter_count; i++) {
        const cb_counter *counter = &service->totals.counters[i];
        json_object_set_new(counters, counter->name,
                            counter->out_of
                                ? json_real((double)counter->value / (double)counter->out_of)
                                : json_integer((json_int_t)counter->value));
    }
    json_t *line =
        json_pack("{sI sI sI sI sI so}", "jobs", (json_int_t)service->jobs, "failed_jobs",
                  (json_int_t)service->failed_jobs, "clients", (json_int_t)service->clients,
                  "dropped_clients", (json_int_t)service->dropped_clients, "refused_clients",
                  (json_int_t)service->refused_clients, "counters", counters);
    (void)json_dumpf(line, stdout, 0);
    (void)putchar('\n');
    (void)fflush(stdout);
    json_decref(line);
}

/* False if the signal asks the server to stop. */
static bool handle_signal(const struct server *server) {
    struct signalfd_siginfo signal;
    if (read(server->signals, &signal, sizeof signal) != sizeof signal) {
        return true;
    }
    if (signal.ssi_signo == SIGUSR1) {
        print_counters(&server->service);
    }
    return signal.ssi_signo == SIGUSR1;
}

static void accept_client(struct server *server) {
    int fd;
    const enum admission outcome = admission_take(server->listener.fd, &server->spare, &fd);
    if (outcome == ADMISSION_NONE) {
        return;
    }
    if (outcome != ADMISSION_ACCEPTED) {
        const char *cause = strerror(errno);
        server->is_stalled = outcome == ADMISSION_STALLED;
        server->service.refused_clients += outcome == ADMISSION_SHED;
        if (now_ns() >= server->quiet_until_ns) {
            server->quiet_until_ns = now_ns() + NS_PER_SECOND;
            complain("%s: %s",
                     server->is_stalled ? "cannot accept clients, who must wait"
                                        : "refusing clients",
                     cause);
        }
    } else if (!peer_is_trusted(fd)) {
        server->service.dropped_clients++;
        close(fd);
    } else {
        struct client *client = xcalloc(1, sizeof *client);
        client->fd = fd;
        server->clients =
            xrealloc(server->clients, server->client_count + 1, sizeof(struct client *));
        server->clients[server->client_count++] = client;
        server->service.clients++;
    }
}

static void free_closed_clients(struct server *server) {
    size_t kept = 0;
    for (size_t i = 0; i < server->client_count; i++) {
        struct client *client = server->clients[i];
        if (client->fd < 0 && client->open_jobs == 0) {
            free(client);
        } else {
            server->clients[kept++] = client;
        }
    }
    server->client_count = kept;
}

static void await_events(struct server *server) {
    const size_t count = WATCH_CLIENTS + server->client_count;
    struct pollfd *watches = server->watches = xrealloc(server->watches, count, sizeof *watches);
    watches[WATCH_SIGNALS] = (struct pollfd){server->signals, POLLIN, 0};
    watches[WATCH_LISTENER] =
        (struct pollfd){server->listener.fd, server->is_stalled ? 0 : POLLIN, 0};
    for (size_t i = 0; i < server->client_count; i++) {
        const struct client *client = server->clients[i];
        const int events =
            (client_may_send(client) ? POLLIN : 0) | (client->answers.first ? POLLOUT : 0);
        watches[WATCH_CLIENTS + i] = (struct pollfd){client->fd, (short)events, 0};
    }
    const struct timespec *longest = server->is_stalled ? &stall : NULL;
    server->is_stalled = false;
    if (ppoll(watches, count, server->service.in_flight.first ? &poll_interval : longest, NULL) <
        0) {
        /* ppoll refuses more entries than the limit on open files, so pause and try them all. */
        (void)nanosleep(&stall, NULL);
        for (size_t i = 0; i < count; i++) {
            watches[i].revents = watches[i].events;
        }
    }
}

/* Reads from every client before it polls the backend, which can then group all that has arrived.
 */
static bool run_once(struct server *server) {
    await_events(server);
    for (size_t i = 0; i < server->client_count; i++) {
        const short happened = server->watches[WATCH_CLIENTS + i].revents;
        if (happened & (POLLHUP | POLLERR) && !client_may_send(server->clients[i])) {
            client_disconnect(server->clients[i]);
        } else if (happened) {
            service_exchange(&server->service, server->clients[i]);
        }
    }
    service_poll(&server->service, false);
    free_closed_clients(server);
    if (server->watches[WATCH_LISTENER].revents) {
        accept_client(server);
    }
    return !server->watches[WATCH_SIGNALS].revents || handle_signal(server);
}

static void shut_down(struct server *server) {
    listener_close(&server->listener);
    service_poll(&server->service, true);
    for (size_t i = 0; i < server->client_count; i++) {
        client_disconnect(server->clients[i]);
    }
    free_closed_clients(server);
    free(server->clients);
    free(server->watches);
    print_counters(&server->service);
}

/* Called before the backend is opened, so that the backend's threads block the signals too. */
static int catch_signals(void) {
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited;
        sigaction(numbers[i], NULL, &inherited);
        if (inherited.sa_handler != SIG_IGN) { /* as under nohup */
            sigaddset(&caught, numbers[i]);
        }
    }
    (void)signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    return signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
}

static int serve(const char *path, const char *spec, bool allow_variable_time) {
    struct server server = {.signals = catch_signals(), .spare = admission_spare()};
    cb_error error;
    if (server.signals < 0) {
        return complain("cannot catch signals: %s", strerror(errno));
    }
    if (cb_open(spec, &server.service.backend, &error) != CB_OK) {
        return complain("%s%s%s", error.message, *error.fix ? ". Fix: " : "", error.fix);
    }
    int status = EXIT_ALL_WELL;
    const enum support support =
        algorithm_support(cb_backend_info(server.service.backend), CB_RSA_PRIVATE);
    server.service.is_constant_time = support == SUPPORT_CONSTANT_TIME;
    if (support == SUPPORT_NONE) {
        status = complain("%s has no RSA private operation", spec);
    } else if (support == SUPPORT_VARIABLE_TIME && !allow_variable_time) {
        status =
            complain("%s does not declare its RSA constant-time, so timing may reveal the keys. "
                     "Fix: choose another backend; or, for study only, give --allow-variable-time",
                     spec);
    } else if (!listener_open(&server.listener, path, &error)) {
        status = complain("%s", error.message);
    } else {
        print_line(stderr, "Listening on %s with %s.", path, spec);
        while (run_once(&server)) {
        }
        shut_down(&server);
    }
    cb_close(server.service.backend);
    return status;
}

int main(int argc, char **argv) {
    static char name[] = "keyserver";
    const char *path = NULL, *spec = "fiat", *allow_variable_time = NULL;
    const struct command_option options[] = {
        {"socket", "PATH", "where to listen; only this user can connect", &path, false},
        {"backend", "SPEC", "what does the work (default: fiat, which has b= and timeout=)", &spec,
         false},
        {"allow-variable-time", NULL,
         "for study: accept a backend whose timing may reveal the keys", &allow_variable_time,
         false}};
    const struct command_syntax syntax = {
        .usage = "keyserver --socket PATH [OPTIONS]",
        .description =
            "Does RSA private operations for many processes, so that their jobs share batches.\n"
            "A client is whatever uses the backend keyserver:socket=PATH, and brings its own "
            "keys.\n"
            "Prints its counters as a line of JSON on SIGUSR1, and when it is told to stop.",
        .examples = "  cipherbed keyserver --socket rsa.sock --backend fiat:b=4:timeout=5ms &\n"
                    "  cipherbed check --backend keyserver:socket=rsa.sock\n",
        .options = options,
        .option_count = COUNT_OF(options)};
    struct arena arena = {0};
    int status;
    argv[0] = name;
    if (parse_arguments(argc, argv, &syntax, &arena, NULL, &status)) {
        status = path ? serve(path, spec, allow_variable_time != NULL)
                      : complain("keyserver needs --socket PATH");
    }
    arena_free(&arena);
    return status;
}
