#include "tls/bench/clients.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "harness/util/terminal.h"
#include "harness/util/time.h"
#include "tls/bench/exchange.h"

#define STALL_MS 30000

enum phase { HANDSHAKE, REQUEST, UPLOAD, DOWNLOAD, AWAIT_CLOSE, HELD };

/* Aborted connections take these in turn. The first reaches a server that is about to sign. */
enum abort_point { NEVER, AFTER_HELLO, AFTER_HANDSHAKE, AFTER_REQUEST, ABORT_POINTS };

struct client {
    int fd;
    SSL *ssl;
    enum phase phase;
    enum abort_point abort_point;
    struct request request; /* counts down as the exchange goes on */
    uint64_t start_ns;
};

struct run {
    const struct load *load;
    struct outcome outcome;
    SSL_CTX *context;
    int events;
    uint64_t started, active;
    struct client **held;
    size_t held_count;
};

static int on_ticket(SSL *ssl, SSL_SESSION *session) {
    (void)session;
    struct run *run = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    run->outcome.tickets++;
    return 0;
}

static int accept_any_chain(X509_STORE_CTX *store, void *unused) {
    (void)store, (void)unused;
    return 1;
}

/* Offers one version, suite and group, so that every server does the same work. The handshake's
 * signature is verified; the certificate, which is the benchmark's own, is not. */
static SSL_CTX *new_context(struct run *run) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") ||
        !SSL_CTX_set1_groups_list(context, "X25519") ||
        !SSL_CTX_set1_sigalgs_list(context, "rsa_pss_rsae_sha256")) {
        exit(complain("OpenSSL cannot make a TLS 1.3 client with X25519 and AES-128-GCM"));
    }
    SSL_CTX_set_app_data(context, run);
    SSL_CTX_set_cert_verify_callback(context, accept_any_chain, NULL);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context, on_ticket);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

static void end(struct run *run, struct client *client) {
    SSL_free(client->ssl);
    close(client->fd);
    free(client);
    run->active--;
}

static void fail(struct run *run, struct client *client, const char *cause) {
    if (run->outcome.failed++ == 0) {
        run->outcome.first_failure = cause;
    }
    ERR_clear_error();
    end(run, client);
}

static void reset(struct run *run, struct client *client) {
    const struct linger at_once = {.l_onoff = 1};
    must(setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once), "setsockopt");
    run->outcome.aborted++;
    end(run, client);
}

static void complete(struct run *run, struct client *client) {
    struct outcome *outcome = &run->outcome;
    outcome->latencies_ns = grow(outcome->latencies_ns, outcome->completed, sizeof(uint64_t));
    outcome->latencies_ns[outcome->completed++] = now_ns() - client->start_ns;
    (void)SSL_shutdown(client->ssl);
    end(run, client);
}

static void hold(struct run *run, struct client *client) {
    run->held = grow(run->held, run->held_count, sizeof(struct client *));
    run->held[run->held_count++] = client;
    client->phase = HELD;
    run->active--;
}

static size_t piece_of(uint64_t len) {
    return len < PIECE_BYTES ? len : PIECE_BYTES;
}

/* Makes one call into libssl, and returns its result. */
static int step(struct run *run, struct client *client, bool *is_corrupt) {
    static uint8_t received[PIECE_BYTES];
    struct request *request = &client->request;
    const uint8_t *pattern = pattern_at(request->position);
    int result;
    if (client->phase == HANDSHAKE || client->phase == REQUEST) {
        result = client->phase == HANDSHAKE ? SSL_connect(client->ssl)
                                            : SSL_write(client->ssl, request, sizeof *request);
        client->phase += result > 0;
    } else if (client->phase == UPLOAD) {
        result = SSL_write(client->ssl, pattern, (int)piece_of(request->upload));
        const uint64_t len = result > 0 ? (uint64_t)result : 0;
        request->position += len;
        request->upload -= len;
    } else {
        result = SSL_read(client->ssl, received, sizeof received);
        const uint64_t len = result > 0 ? (uint64_t)result : 0;
        *is_corrupt = len > request->download || memcmp(received, pattern, len) != 0;
        request->position += len;
        request->download -= len;
        run->outcome.bytes += *is_corrupt ? 0 : len;
    }
    client->phase += client->phase == UPLOAD && request->upload == 0;
    client->phase += client->phase == DOWNLOAD && request->download == 0;
    return result;
}

static bool is_at_abort_point(const struct client *client) {
    switch (client->abort_point) {
    case AFTER_HELLO:
        return BIO_number_written(SSL_get_wbio(client->ssl)) > 0;
    case AFTER_HANDSHAKE:
        return client->phase > HANDSHAKE;
    case AFTER_REQUEST:
        return client->phase > REQUEST;
    default:
        return false;
    }
}

/* Goes on until the socket has no more to give or take. */
static void advance(struct run *run, struct client *client) {
    while (client->phase != HELD) {
        bool is_corrupt = false;
        const int error = SSL_get_error(client->ssl, step(run, client, &is_corrupt));
        if (is_corrupt) {
            fail(run, client, "a byte was changed");
        } else if (is_at_abort_point(client)) {
            reset(run, client);
        } else if (error == SSL_ERROR_ZERO_RETURN && client->phase == AWAIT_CLOSE) {
            complete(run, client);
        } else if (client->phase == AWAIT_CLOSE && !client->request.is_last) {
            hold(run, client);
        } else if (error == SSL_ERROR_NONE) {
            continue;
        } else if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
            fail(run, client,
                 client->phase == HANDSHAKE ? "a handshake failed" : "a connection ended early");
        }
        return;
    }
}

static void start(struct run *run) {
    const struct load *load = run->load;
    const uint64_t number = ++run->started;
    struct client *client = xcalloc(1, sizeof *client);
    client->request =
        (struct request){number * 7919, load->upload, load->download, !load->while_all_open};
    if (load->abort_every && number % load->abort_every == 0) {
        client->abort_point = AFTER_HELLO + number / load->abort_every % (ABORT_POINTS - 1);
    }
    client->ssl = SSL_new(run->context);
    client->start_ns = now_ns();
    client->fd = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
    must(client->ssl && SSL_set_fd(client->ssl, client->fd) ? 0 : -1, "SSL_new");
    must(setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
    const struct sockaddr_in address = loopback_address(load->port);
    const int connected = connect(client->fd, (const struct sockaddr *)&address, sizeof address);
    must(connected < 0 && errno == EINPROGRESS ? 0 : connected, "connect");
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.ptr = client}};
    must(epoll_ctl(run->events, EPOLL_CTL_ADD, client->fd, &event), "epoll_ctl");
    run->active++;
}

static void handle_events(struct run *run) {
    struct epoll_event ready[256];
    const int count = epoll_wait(run->events, ready, COUNT_OF(ready), STALL_MS);
    if (count == 0) {
        exit(complain("the server has been silent for %d s", STALL_MS / 1000));
    }
    for (int i = 0; i < count; i++) {
        advance(run, ready[i].data.ptr);
    }
}

static void release_held(struct run *run) {
    const struct load *load = run->load;
    for (size_t i = 0; i < run->held_count || run->active;) {
        if (i == run->held_count || run->active == load->clients) {
            handle_events(run);
            continue;
        }
        struct client *client = run->held[i++];
        client->request = (struct request){i, load->upload, load->download, true};
        client->phase = REQUEST;
        run->active++;
        advance(run, client);
    }
}

struct outcome clients_run(const struct load *load) {
    struct run run = {.load = load, .events = must(epoll_create1(0), "epoll_create")};
    run.context = new_context(&run);
    const uint64_t start_ns = now_ns();
    for (;;) {
        while (run.active < load->clients && run.started < load->connections &&
               seconds_since(start_ns) < load->seconds) {
            start(&run);
        }
        if (!run.active) {
            break;
        }
        handle_events(&run);
    }
    if (load->while_all_open) {
        load->while_all_open();
        release_held(&run);
    }
    free(run.held);
    SSL_CTX_free(run.context);
    close(run.events);
    return run.outcome;
}
