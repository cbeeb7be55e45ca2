/* cipherbed-worker: holds one backend, and answers requests on standard input and output. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/util/arguments.h"
#include "harness/util/terminal.h"
#include "harness/worker/frame.h"
#include "harness/worker/server/serve.h"
#include "harness/worker/server/streams.h"

static int requests, replies;
static atomic_bool serving;

/* A backend that hangs must not outlive the client, however that ended and wherever it ran. */
static void *exit_with_client(void *unused) {
    struct pollfd hang_up = {.fd = replies};
    while (poll(&hang_up, 1, -1) <= 0) {
    }
    while (!serving) {
        usleep(100000);
    }
    _exit(1);
    return unused;
}

/* The allocators exit with status 2, and leave errno as it was. */
static void tell_of_no_memory(int status, void *unused) {
    (void)unused;
    if (status == 2 && errno == ENOMEM) {
        notice_send(MESSAGE_OWN_TROUBLE, "the worker ran out of memory");
    }
}

int main(int argc, char **argv) {
    static const struct command_syntax syntax = {
        .usage = "<REQUESTS >REPLIES",
        .description =
            "Holds one backend for cipherbed, which starts it here or on another machine.",
        .examples = "  cipherbed list --via 'ssh box' --worker bin/cipherbed-worker\n"};
    struct arena arena = {0};
    int status;
    program_name = "cipherbed-worker";
    const bool go_on = parse_arguments(argc, argv, &syntax, &arena, NULL, &status);
    arena_free(&arena);
    if (!go_on || isatty(STDIN_FILENO)) {
        return go_on ? complain("only cipherbed starts this program; see --help") : status;
    }
    if (!streams_claim(&requests, &replies)) {
        perror("cipherbed-worker: cannot start");
        return 2;
    }
    (void)on_exit(tell_of_no_memory, NULL);
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, exit_with_client, NULL) == 0) {
        pthread_detach(watcher);
    }

    struct server server = {0};
    enum frame_outcome outcome = FRAME_OK;
    while (outcome == FRAME_OK) {
        struct wire request = {0}, reply = {0};
        uint32_t type = 0;
        outcome = frame_receive(requests, &type, &request, NO_DEADLINE);
        serving = outcome == FRAME_OK;
        const bool understood = serving && serve(&server, type, &request, &reply);
        serving = false;
        wire_free(&request);
        if (understood || outcome == FRAME_OTHER_VERSION) { /* whose header tells the client ours */
            const enum frame_outcome sent = frame_send(replies, type, &reply, NO_DEADLINE);
            outcome = understood ? sent : outcome;
        } else if (outcome == FRAME_OK) {
            outcome = FRAME_GARBAGE;
        }
        wire_free(&reply);
    }
    server_close(&server);
    if (outcome == FRAME_GARBAGE) {
        (void)fputs("cipherbed-worker: received something other than a request\n", stderr);
    }
    return outcome == FRAME_CLOSED ? 0 : 2;
}
