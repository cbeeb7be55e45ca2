#include "tls/proxy/connection.h"

#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

#include "harness/util/terminal.h"
#include "tls/proxy/address.h"
#include "tls/proxy/endpoint.h"
#include "tls/proxy/worker.h"

/* How long a client may go on sending to an upstream that has gone. Closing at once would reset the
 * connection, and could destroy a response that the client has yet to read. */
#define LINGER_MS 5000
/* Relaying queues one write at a time; more are alerts that a client provokes and does not read. */
#define MAX_QUEUED_WRITES 4
#define UPSTREAM_COMPLAINT_INTERVAL_MS 1000

enum stage { HANDSHAKING, CONNECTING, RELAYING, CLOSED };

struct connection {
    LIST_ENTRY(connection) link;
    struct worker *worker;
    enum stage stage;
    SSL *ssl;
    struct wire wire;
    struct pause pause;
    bool paused; /* `ssl` is inside an async job, and cannot be freed */
    struct endpoint client, upstream;
    bool client_sent_fin;
    const struct addrinfo *upstream_address;
    uv_connect_t connecting;
    uv_timer_t timer;
    uint64_t deadline_ms; /* the timer may be set earlier, and then sets itself again */
    unsigned open_handles;
};

static void settle(struct connection *connection);
static void connect_upstream(struct connection *connection);

static const struct settings *settings_of(const struct connection *connection) {
    return connection->worker->proxy->settings;
}

static void count(struct connection *connection, enum counter which, uint64_t amount) {
    counters_add(&connection->worker->counters, which, amount);
}

/* ---- The end --------------------------------------------------------------------------------- */

static void free_if_unused(struct connection *connection) {
    if (connection->open_handles > 0 || connection->paused) {
        return;
    }
    struct worker *worker = connection->worker;
    LIST_REMOVE(connection, link);
    SSL_free(connection->ssl);
    wire_drop_unread(&connection->wire);
    free(connection);
    worker_connection_ended(worker);
}

static void on_closed(uv_handle_t *handle) {
    struct connection *connection = handle->data;
    connection->open_handles--;
    if (connection->stage == CONNECTING) {
        connect_upstream(connection); /* its next address */
    } else {
        free_if_unused(connection);
    }
}

static void close_handle(void *handle) {
    if (((uv_handle_t *)handle)->data && !uv_is_closing(handle)) {
        uv_close(handle, on_closed);
    }
}

static void close_connection(struct connection *connection) {
    connection->stage = CLOSED;
    connection->client.write_ended = true;
    close_handle(&connection->client.socket);
    close_handle(&connection->upstream.socket);
    close_handle(&connection->timer);
}

static void report(struct connection *connection, enum counter which, const char *cause) {
    struct worker *worker = connection->worker;
    count(connection, which, 1);
    char text[ADDRESS_TEXT_SIZE];
    const bool verbose = settings_of(connection)->verbose;
    const uint64_t now = uv_now(&worker->loop);
    if (which == COUNT_UPSTREAM_FAILURES && (verbose || now >= worker->quiet_until_ms)) {
        worker->quiet_until_ms = now + UPSTREAM_COMPLAINT_INTERVAL_MS;
        complain("upstream %s: %s", address_format(connection->upstream_address->ai_addr, text),
                 cause);
    } else if (verbose) {
        struct sockaddr_storage peer = {0};
        int len = sizeof peer;
        (void)uv_tcp_getpeername(&connection->client.socket, (struct sockaddr *)&peer, &len);
        complain("client %s: %s", address_format((struct sockaddr *)&peer, text), cause);
    }
}

/* The upstream gets a reset and the client no close_notify, so that neither takes a stream that was
 * cut short for a whole one. */
static void fail(struct connection *connection, enum counter which, const char *cause) {
    report(connection, which, cause);
    count(connection, COUNT_CLOSED_IN_BATCH, connection->paused);
    if (connection->stage == RELAYING) {
        (void)uv_tcp_close_reset(&connection->upstream.socket, on_closed);
    }
    close_connection(connection);
}

static void fail_client(struct connection *connection, const char *cause) {
    const bool handshaking = connection->stage == HANDSHAKING;
    fail(connection, handshaking ? COUNT_HANDSHAKE_FAILURES : COUNT_CLIENT_FAILURES, cause);
}

static void fail_tls(struct connection *connection) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    fail_client(connection, reason ? reason : "TLS error");
    ERR_clear_error();
}

void connection_cut_off_all(struct worker *worker) {
    struct connection *connection;
    LIST_FOREACH(connection, &worker->connections, link) {
        if (connection->stage != CLOSED) {
            fail(connection, COUNT_CUT_OFF, "cut off, as the proxy is stopping");
        }
    }
}

/* ---- Timeouts -------------------------------------------------------------------------------- */

static bool is_lingering(const struct connection *connection) {
    return connection->upstream.write_error && connection->client.shut_down;
}

static void give_up_on_address(struct connection *connection, int error);

static void on_timer(uv_timer_t *timer) {
    struct connection *connection = timer->data;
    const uint64_t now = uv_now(timer->loop);
    if (now < connection->deadline_ms) {
        (void)uv_timer_start(timer, on_timer, connection->deadline_ms - now, 0);
    } else if (connection->stage == CONNECTING) {
        give_up_on_address(connection, UV_ETIMEDOUT);
    } else if (is_lingering(connection)) {
        close_connection(connection);
    } else {
        fail(connection, COUNT_TIMEOUTS,
             connection->stage == HANDSHAKING ? "the handshake timed out" : "idle for too long");
    }
}

static void allow_time(struct connection *connection, uint64_t milliseconds) {
    uv_timer_t *timer = &connection->timer;
    const uint64_t deadline = uv_now(timer->loop) + milliseconds;
    if (deadline < connection->deadline_ms || !uv_is_active((uv_handle_t *)timer)) {
        (void)uv_timer_start(timer, on_timer, milliseconds, 0);
    }
    connection->deadline_ms = deadline;
}

static void note_progress(struct connection *connection) {
    if (connection->stage == RELAYING && !is_lingering(connection)) {
        allow_time(connection, settings_of(connection)->idle_timeout_ms);
    }
}

/* ---- The relay ------------------------------------------------------------------------------- */

/* Must follow every call into libssl, since the outbox is the whole worker's. */
static void send_records(struct connection *connection) {
    struct outbox *outbox = connection->wire.outbox;
    endpoint_send(&connection->client, outbox->data, outbox->len);
    outbox->len = 0;
}

static void send_plaintext(struct connection *connection, size_t len) {
    if (len > 0 && !connection->upstream.write_error) {
        endpoint_send(&connection->upstream, connection->worker->plaintext, len);
        count(connection, COUNT_BYTES_TO_UPSTREAM, len);
        note_progress(connection);
    }
}

static bool is_inside_record(const SSL *ssl) {
    return SSL_has_pending(ssl) || strcmp(SSL_rstate_string(ssl), "RH") != 0;
}

static void decrypt_unread(struct connection *connection) {
    uint8_t *plaintext = connection->worker->plaintext;
    size_t len = 0, got;
    ERR_clear_error();
    while (SSL_read_ex(connection->ssl, plaintext + len, CHUNK_BYTES - len, &got)) {
        len += got;
        if (len == CHUNK_BYTES) {
            send_plaintext(connection, len);
            len = 0;
        }
    }
    const int error = SSL_get_error(connection->ssl, 0);
    send_records(connection);
    send_plaintext(connection, len);
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_ZERO_RETURN) {
        fail_tls(connection);
    } else if (error == SSL_ERROR_WANT_READ && connection->client_sent_fin &&
               is_inside_record(connection->ssl)) {
        fail_client(connection, "closed in the middle of a record");
    } else if (error == SSL_ERROR_ZERO_RETURN || connection->client_sent_fin) {
        connection->client.read_ended = connection->upstream.write_ended = true;
        wire_drop_unread(&connection->wire);
    }
}

/* What the upstream sent before it failed is still delivered, but without close_notify. */
static void end_response(struct connection *connection, int status) {
    struct endpoint *upstream = &connection->upstream;
    if (status == UV_EOF && upstream->write_error == UV_ECONNRESET) {
        status = UV_ECONNRESET; /* the kernel reports a reset once, and told a write */
    }
    if (status == UV_EOF) {
        (void)SSL_shutdown(connection->ssl);
        send_records(connection);
    } else {
        report(connection, COUNT_UPSTREAM_FAILURES, uv_strerror(status));
        upstream->write_error = status;
    }
    upstream->read_ended = connection->client.write_ended = true;
}

static void on_upstream_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buffer) {
    struct connection *connection = stream->data;
    if (len < 0) {
        end_response(connection, (int)len);
    } else if (len > 0) {
        const bool encrypted = SSL_write(connection->ssl, buffer->base, (int)len) == len;
        send_records(connection);
        if (encrypted) {
            count(connection, COUNT_BYTES_TO_CLIENTS, (uint64_t)len);
            note_progress(connection);
        } else {
            fail_tls(connection);
        }
    }
    settle(connection);
}

static void on_sent(struct endpoint *endpoint) {
    note_progress(endpoint->socket.data);
    settle(endpoint->socket.data);
}

/* ---- Reaching the upstream ------------------------------------------------------------------- */

static void give_up_on_address(struct connection *connection, int error) {
    if (connection->upstream_address->ai_next) {
        connection->upstream_address = connection->upstream_address->ai_next;
        (void)uv_timer_stop(&connection->timer);
        close_handle(&connection->upstream.socket);
    } else {
        fail(connection, COUNT_UPSTREAM_FAILURES, uv_strerror(error));
    }
}

static void on_connected(uv_connect_t *request, int status) {
    struct connection *connection = request->handle->data;
    if (uv_is_closing((uv_handle_t *)request->handle)) {
        return;
    }
    if (status < 0) {
        give_up_on_address(connection, status);
        return;
    }
    connection->stage = RELAYING;
    note_progress(connection);
    decrypt_unread(connection);
    settle(connection);
}

static void open_endpoint(struct connection *connection, struct endpoint *endpoint) {
    (void)uv_tcp_init(&connection->worker->loop, &endpoint->socket);
    endpoint->socket.data = connection;
    endpoint->on_sent = on_sent;
    connection->open_handles++;
}

static void connect_upstream(struct connection *connection) {
    open_endpoint(connection, &connection->upstream);
    (void)uv_tcp_nodelay(&connection->upstream.socket, 1);
    allow_time(connection, settings_of(connection)->connect_timeout_ms);
    const int error = uv_tcp_connect(&connection->connecting, &connection->upstream.socket,
                                     connection->upstream_address->ai_addr, on_connected);
    if (error) {
        give_up_on_address(connection, error);
    }
}

/* ---- The handshake --------------------------------------------------------------------------- */

static void finish_handshake(struct connection *connection) {
    count(connection, COUNT_HANDSHAKES, 1);
    count(connection, COUNT_RESUMED, SSL_session_reused(connection->ssl) == 1);
    connection->stage = CONNECTING;
    connect_upstream(connection);
}

static void continue_handshake(struct connection *connection) {
    ERR_clear_error();
    const int error = SSL_get_error(connection->ssl, SSL_do_handshake(connection->ssl));
    send_records(connection);
    /* A handshake has one RSA operation at most. After it, async jobs only cost time. */
    if (error == SSL_ERROR_NONE || (connection->paused && error != SSL_ERROR_WANT_ASYNC)) {
        SSL_clear_mode(connection->ssl, SSL_MODE_ASYNC);
    }
    connection->paused = error == SSL_ERROR_WANT_ASYNC;
    if (connection->paused) {
        batch_wait(&connection->pause, connection->ssl);
    } else if (connection->stage == CLOSED) {
        ERR_clear_error();
    } else if (error == SSL_ERROR_NONE) {
        finish_handshake(connection);
    } else if (error != SSL_ERROR_WANT_READ) {
        fail_tls(connection);
    } else if (connection->client_sent_fin) {
        fail_client(connection, "closed during the handshake");
    }
}

/* A closed connection is resumed like any other: only its end releases the async job. */
static void on_resume(void *owner) {
    struct connection *connection = owner;
    continue_handshake(connection);
    settle(connection);
    free_if_unused(connection);
}

/* ---- Events from the client ------------------------------------------------------------------ */

static void on_client_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buffer) {
    struct connection *connection = stream->data;
    if (len == 0) {
        return;
    }
    if (len > 0) {
        wire_lend(&connection->wire, (const uint8_t *)buffer->base, (size_t)len);
    } else if (len == UV_EOF) {
        connection->client_sent_fin = true;
    } else {
        fail_client(connection, uv_strerror((int)len));
    }
    if (connection->stage == RELAYING) {
        decrypt_unread(connection);
    } else if (connection->stage == HANDSHAKING && !connection->paused) {
        continue_handshake(connection);
    }
    if (!wire_keep(&connection->wire) && connection->stage != CLOSED) {
        fail_client(connection, uv_strerror(UV_ENOMEM));
    }
    settle(connection);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    const struct connection *connection = handle->data;
    *buffer = (uv_buf_t){.base = (char *)connection->worker->received, .len = CHUNK_BYTES};
}

/* Follows every event: passes on each direction's end, and reads from a socket only while the other
 * one keeps up. */
static void settle(struct connection *connection) {
    struct endpoint *client = &connection->client, *upstream = &connection->upstream;
    if (connection->stage == CLOSED) {
        return;
    }
    if (connection->stage == RELAYING) {
        const bool was_lingering = is_lingering(connection);
        const bool response_sent = endpoint_finish_sending(client);
        const bool request_sent = endpoint_finish_sending(upstream);
        if (response_sent && request_sent && client->read_ended) {
            close_connection(connection);
            return;
        }
        if (is_lingering(connection) && !was_lingering) {
            allow_time(connection, LINGER_MS);
        }
        endpoint_set_reading(upstream, !client->queued_writes && !client->write_error, lend_buffer,
                             on_upstream_read);
    }
    endpoint_set_reading(client,
                         !connection->client_sent_fin && !connection->wire.unread_len &&
                             !upstream->queued_writes && client->queued_writes < MAX_QUEUED_WRITES,
                         lend_buffer, on_client_read);
}

static bool start_tls(struct connection *connection) {
    struct worker *worker = connection->worker;
    connection->ssl = credentials_new_ssl(worker->proxy->credentials, &worker->next_certificate);
    BIO *bio = connection->ssl ? wire_bio_new(worker->proxy->wire_method, &connection->wire) : NULL;
    if (bio) {
        SSL_set_bio(connection->ssl, bio, bio);
        batch_enrol(&connection->pause, connection->ssl);
    }
    return bio != NULL;
}

void connection_accept(struct worker *worker) {
    /* libuv stops listening unless every client is accepted, so this allocation must not fail. */
    struct connection *connection = xcalloc(1, sizeof *connection);
    const struct settings *settings = worker->proxy->settings;
    connection->worker = worker;
    connection->wire.outbox = &worker->outbox;
    connection->pause =
        (struct pause){.batch = &worker->batch, .resume = on_resume, .owner = connection};
    connection->upstream_address = settings->upstream;
    LIST_INSERT_HEAD(&worker->connections, connection, link);
    (void)uv_timer_init(&worker->loop, &connection->timer);
    connection->timer.data = connection;
    connection->open_handles = 1;
    open_endpoint(connection, &connection->client);

    const uint64_t others = atomic_fetch_add(&worker->proxy->open_connections, 1);
    const int error =
        uv_accept((uv_stream_t *)&worker->listener, (uv_stream_t *)&connection->client.socket);
    if (error) {
        fail(connection, COUNT_REFUSED, uv_strerror(error));
    } else if (others >= settings->max_connections) {
        fail(connection, COUNT_REFUSED, "refused, as --max-connections are open");
    } else if (!start_tls(connection)) {
        fail(connection, COUNT_REFUSED, uv_strerror(UV_ENOMEM));
    } else {
        count(connection, COUNT_ACCEPTED, 1);
        allow_time(connection, settings->handshake_timeout_ms);
        settle(connection);
    }
}
