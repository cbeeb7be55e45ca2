#include "harness/worker/server/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "harness/worker/frame.h"

#define FORWARDED_BYTES 4096
#define QUOTED_BYTES 60

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int printed = -1, notices = -1;
static size_t forwarded;
static bool heard;
static char quoted[QUOTED_BYTES + 1];

/* One read at most, so that a backend that never stops printing cannot hold the lock. */
static bool listen_once(void) {
    char text[FORWARDED_BYTES];
    // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the pipe is non-blocking
    const ssize_t len = read(printed, text, sizeof text - 1);
    if (len > 0 && !heard) {
        text[len] = '\0';
        const size_t line = strcspn(text, "\n");
        *(char *)mempcpy(quoted, text, line < QUOTED_BYTES ? line : QUOTED_BYTES) = '\0';
        heard = true;
    }
    if (len > 0 && forwarded < FORWARDED_BYTES) {
        for (char *c = text; c < text + len; c++) { /* a terminal would obey control characters */
            if ((*c < ' ' || *c > '~') && *c != '\n' && *c != '\t') {
                *c = '?';
            }
        }
        forwarded += fwrite(text, 1, (size_t)len, stderr);
    }
    return len > 0;
}

/* Keeps the pipe from filling while the backend runs. */
static void *keep_listening(void *unused) {
    struct pollfd wait = {.fd = printed, .events = POLLIN};
    while (poll(&wait, 1, -1) < 0 || wait.revents & POLLIN) {
        pthread_mutex_lock(&lock);
        listen_once();
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

bool streams_claim(int *requests, int *replies) {
    int ends[2];
    pthread_t listener;
    *requests = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    *replies = notices = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    if (*requests < 0 || *replies < 0 || !freopen("/dev/null", "r", stdin) ||
        pipe2(ends, O_CLOEXEC) != 0 || dup2(ends[1], STDOUT_FILENO) < 0) {
        return false;
    }
    printed = ends[0]; /* the other end stays open too, in case the backend closes its copy */
    return fcntl(printed, F_SETFL, O_NONBLOCK) == 0 && setvbuf(stdout, NULL, _IOLBF, 0) == 0 &&
           pthread_create(&listener, NULL, keep_listening, NULL) == 0 &&
           pthread_detach(listener) == 0;
}

const char *streams_take_printed(struct arena *arena) {
    if (printed < 0) {
        return NULL;
    }
    (void)fflush(stdout);
    pthread_mutex_lock(&lock);
    for (int reads = 0; reads < 64 && listen_once(); reads++) {
    }
    const char *text = heard ? arena_copy(arena, quoted, strlen(quoted)) : NULL;
    heard = false;
    pthread_mutex_unlock(&lock);
    return text;
}

void notice_send(enum message_type type, const char *text) {
    const struct wire payload = {.data = (uint8_t *)text, .len = strlen(text)};
    if (notices >= 0) {
        (void)frame_send(notices, type, &payload, NO_DEADLINE);
    }
}
