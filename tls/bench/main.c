/* tls-load: the clients and the upstream of `make bench-tls`. It reaches 127.0.0.1 only. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "harness/util/arguments.h"
#include "harness/util/terminal.h"
#include "tls/bench/clients.h"
#include "tls/bench/exchange.h"

#define MAX_CLIENTS 10000
#define MAX_CONNECTIONS 1000000
#define MAX_TRANSFER_BYTES (UINT64_C(4) << 30)

static void wait_for_a_line(void) {
    puts("open");
    (void)fflush(stdout);
    (void)getchar();
}

static void print_outcome(const struct outcome *outcome) {
    printf("{\"completed\": %" PRIu64 ", \"aborted\": %" PRIu64 ", \"failed\": %" PRIu64
           ", \"bytes\": %" PRIu64 ", \"tickets\": %" PRIu64
           ", \"first_failure\": \"%s\", \"latencies_ns\": [",
           outcome->completed, outcome->aborted, outcome->failed, outcome->bytes, outcome->tickets,
           outcome->first_failure ? outcome->first_failure : "");
    for (uint64_t i = 0; i < outcome->completed; i++) {
        printf("%s%" PRIu64, i ? "," : "", outcome->latencies_ns[i]);
    }
    puts("]}");
}

static void raise_file_limit(void) {
    struct rlimit limit;
    must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

static int run(int argc, char **argv, struct arena *arena) {
    const char *serve = NULL, *hold = NULL, *port = "0", *clients = "1", *connections = "1000";
    const char *seconds = "10", *upload = "0", *download = "64", *abort_every = "0";
    const struct command_option options[] = {
        {"serve", NULL, "be the upstream, and print its port", &serve, false},
        {"port", "N", "the proxy's port on 127.0.0.1", &port, false},
        {"clients", "N", "connections at once (default: 1)", &clients, false},
        {"connections", "N", "connections in all (default: 1000)", &connections, false},
        {"seconds", "S", "start none after this long (default: 10)", &seconds, false},
        {"upload", "N", "bytes sent on each (default: 0)", &upload, false},
        {"download", "N", "bytes received on each (default: 64)", &download, false},
        {"abort-every", "N", "reset every Nth connection", &abort_every, false},
        {"hold", NULL, "keep all open, print a line and wait for one, then use each again", &hold,
         false},
    };
    const struct command_syntax syntax = {
        .usage = "tls-load --serve | --port N [OPTIONS]",
        .description = "Loads a TLS proxy on this machine, checks every byte, and prints JSON.",
        .examples = "  tls-load --port 8443 --clients 64 --connections 10000\n",
        .options = options,
        .option_count = COUNT_OF(options),
    };
    int status;
    if (!parse_arguments(argc, argv, &syntax, arena, NULL, &status)) {
        return status;
    }
    raise_file_limit();
    if (serve) {
        upstream_serve();
    }
    struct load load = {.while_all_open = hold ? wait_for_a_line : NULL};
    uint64_t port_number;
    if (!parse_count("port", port, 1, UINT16_MAX, &port_number) ||
        !parse_count("clients", clients, 1, MAX_CLIENTS, &load.clients) ||
        !parse_count("connections", connections, 1, MAX_CONNECTIONS, &load.connections) ||
        !parse_seconds("seconds", seconds, &load.seconds) ||
        !parse_count("upload", upload, 0, MAX_TRANSFER_BYTES, &load.upload) ||
        !parse_count("download", download, 1, MAX_TRANSFER_BYTES, &load.download) ||
        !parse_count("abort-every", abort_every, 0, MAX_CONNECTIONS, &load.abort_every)) {
        return EXIT_BAD_INPUT;
    }
    load.port = (uint16_t)port_number;
    const struct outcome outcome = clients_run(&load);
    print_outcome(&outcome);
    free(outcome.latencies_ns);
    return outcome.failed ? EXIT_BACKEND_FAILED : EXIT_ALL_WELL;
}

int main(int argc, char **argv) {
    struct arena arena = {0};
    (void)signal(SIGPIPE, SIG_IGN);
    const int status = run(argc, argv, &arena);
    arena_free(&arena);
    return status;
}
