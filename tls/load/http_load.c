/* The client of the studies: HTTP transactions against a port on loopback, one to a connection.
 * It prints what happened as JSON, and exits 1 if any transaction failed. */
#include <arpa/inet.h>
#include <getopt.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/util/time.h"
#include "tls/load/counters.h"

enum { MAX_CLIENTS = 256, MAX_COUNT = 20000, MAX_MILLISECONDS = 60000, PATIENCE_SECONDS = 60 };

static const char usage[] =
    "usage: cipherbed-http-load --port N --bytes N [--suite NAME [--resume]] [--clients N]\n"
    "                           [--count N] [--milliseconds N] [--watch PID]\n"
    "Fetches /BYTES from 127.0.0.1 for `cipherbed study`, and expects a body of that length.\n";

struct sample {
    uint64_t start_ns;
    double first_byte, last_byte; /* seconds after the start */
    bool resumed;
};

struct load {
    long port, bytes, clients, count, milliseconds, watched;
    bool resume;
    SSL_CTX *tls;
    uint64_t start_ns;
    atomic_long started;
    _Atomic(const char *) failure;
    struct sample samples[MAX_COUNT];
};

static bool connect_to(int connection, long port) {
    const int on = 1;
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
           setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
           setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
           connect(connection, (const struct sockaddr *)&address, sizeof address) == 0;
}

/* These two give the cause of a failure, or NULL. `tls` is NULL for plain HTTP. */
static const char *fetch(const struct load *load, int connection, SSL *tls, struct sample *sample) {
    char buffer[65536];
    const int asked = snprintf(buffer, sizeof buffer, "GET /%ld HTTP/1.0\r\n\r\n", load->bytes);
    if ((tls ? SSL_write(tls, buffer, asked) : write(connection, buffer, (size_t)asked)) != asked) {
        return "cannot send the request";
    }
    long held = 0, body = -1;
    for (;;) {
        const long room = (long)sizeof buffer - held;
        const long got = tls ? SSL_read(tls, buffer + held, (int)room)
                             : read(connection, buffer + held, (size_t)room);
        if (got <= 0) {
            return body == load->bytes ? NULL : "the response has the wrong length";
        }
        sample->last_byte = seconds_since(sample->start_ns);
        if (body >= 0) {
            body += got;
            continue;
        }
        if (held == 0) {
            sample->first_byte = sample->last_byte;
        }
        held += got;
        const char *end = memmem(buffer, (size_t)held, "\r\n\r\n", 4);
        if (end && strncmp(buffer, "HTTP/1.1 200 ", 13) != 0) {
            return "the status is not 200";
        }
        if (end) {
            body = held - (end + 4 - buffer);
            held = 0;
        }
    }
}

static const char *transact(const struct load *load, SSL_SESSION **session, struct sample *sample) {
    sample->start_ns = now_ns();
    const int connection = socket(AF_INET, SOCK_STREAM, 0);
    SSL *tls = load->tls ? SSL_new(load->tls) : NULL;
    const char *failure = NULL;
    if (connection < 0 || !connect_to(connection, load->port)) {
        failure = "cannot connect";
    } else if (load->tls && !(tls && SSL_set_fd(tls, connection) &&
                              SSL_set_session(tls, *session) && SSL_connect(tls) == 1)) {
        failure = "the handshake failed";
    } else {
        failure = fetch(load, connection, tls, sample);
    }
    if (tls && !failure) {
        sample->resumed = SSL_session_reused(tls);
        SSL_set_shutdown(tls, SSL_SENT_SHUTDOWN | SSL_RECEIVED_SHUTDOWN); /* keeps it resumable */
        if (load->resume) {
            SSL_SESSION_free(*session);
            *session = SSL_get1_session(tls);
        }
    }
    SSL_free(tls);
    if (connection >= 0) {
        (void)close(connection);
    }
    return failure;
}

static void *client(void *argument) {
    struct load *load = argument;
    SSL_SESSION *session = NULL;
    do {
        const long index = load->started++;
        if (index >= load->count) {
            break;
        }
        const char *failure = transact(load, &session, &load->samples[index]);
        if (failure) {
            load->failure = failure;
        }
    } while (!load->failure && 1e3 * seconds_since(load->start_ns) < (double)load->milliseconds);
    SSL_SESSION_free(session);
    return NULL;
}

/* Offers one suite and one group. The certificate is the study's own, and is not checked. */
static SSL_CTX *context_for(const char *suite) {
    const bool is_1_3 = strncmp(suite, "TLS_", 4) == 0;
    const int version = is_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION;
    SSL_CTX *tls = SSL_CTX_new(TLS_client_method());
    if (!tls) {
        return NULL;
    }
    SSL_CTX_set_security_level(tls, 0); /* the papers' keys have 1024 bits */
    SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_read_ahead(tls, 1);
    if (SSL_CTX_set_min_proto_version(tls, version) &&
        SSL_CTX_set_max_proto_version(tls, version) && SSL_CTX_set1_groups_list(tls, "X25519") &&
        (is_1_3 ? SSL_CTX_set_ciphersuites(tls, suite) : SSL_CTX_set_cipher_list(tls, suite))) {
        return tls;
    }
    SSL_CTX_free(tls);
    return NULL;
}

static bool read_number(long *value, long most) {
    char *end = NULL;
    *value = strtol(optarg, &end, 10);
    return !*end && *value >= 1 && *value <= most;
}

static bool read_option(struct load *load, int letter) {
    switch (letter) {
    case 'p':
        return read_number(&load->port, UINT16_MAX);
    case 'b':
        return read_number(&load->bytes, INT32_MAX);
    case 'c':
        return read_number(&load->clients, MAX_CLIENTS);
    case 'n':
        return read_number(&load->count, MAX_COUNT);
    case 'm':
        return read_number(&load->milliseconds, MAX_MILLISECONDS);
    case 'w':
        return read_number(&load->watched, INT32_MAX);
    case 'r':
        load->resume = true;
        return true;
    case 's':
        SSL_CTX_free(load->tls);
        load->tls = context_for(optarg);
        return load->tls != NULL;
    default:
        return false;
    }
}

static bool read_options(struct load *load, int argc, char **argv) {
    static const struct option options[] = {{"port", required_argument, NULL, 'p'},
                                            {"bytes", required_argument, NULL, 'b'},
                                            {"clients", required_argument, NULL, 'c'},
                                            {"count", required_argument, NULL, 'n'},
                                            {"milliseconds", required_argument, NULL, 'm'},
                                            {"watch", required_argument, NULL, 'w'},
                                            {"suite", required_argument, NULL, 's'},
                                            {"resume", no_argument, NULL, 'r'},
                                            {0}};
    load->clients = 1;
    load->count = MAX_COUNT;
    load->milliseconds = MAX_MILLISECONDS;
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (!read_option(load, letter)) {
            return false;
        }
    }
    return optind == argc && load->port && load->bytes;
}

static void print_samples(const struct load *load) {
    const long count = load->started < load->count ? load->started : load->count;
    printf("\"samples\": [");
    for (long i = 0; i < count; i++) {
        const struct sample *sample = &load->samples[i];
        printf("%s[%.9f, %.9f, %s]", i ? ", " : "", sample->first_byte, sample->last_byte,
               sample->resumed ? "true" : "false");
    }
    printf("]");
}

int main(int argc, char **argv) {
    static struct load load;
    if (!read_options(&load, argc, argv)) {
        (void)fputs(usage, stderr);
        return 2;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    const struct counters counters = counters_start((pid_t)load.watched);
    load.start_ns = now_ns();
    pthread_t threads[MAX_CLIENTS];
    long running = 0;
    while (running < load.clients && pthread_create(&threads[running], NULL, client, &load) == 0) {
        running++;
    }
    if (running < load.clients) {
        load.failure = "cannot start enough threads";
    }
    for (long i = 0; i < running; i++) {
        (void)pthread_join(threads[i], NULL);
    }
    if (load.failure) {
        (void)fprintf(stderr, "%s\n", load.failure);
        return 1;
    }
    printf("{\"seconds\": %.9f, \"counters\": ", seconds_since(load.start_ns));
    counters_print(&counters);
    printf(", ");
    print_samples(&load);
    printf("}\n");
    return 0;
}
