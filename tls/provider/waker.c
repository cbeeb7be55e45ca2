#include "tls/provider/waker.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tls/provider/host.h"
#include "tls/provider/provider.h"

struct waker {
    ASYNC_WAIT_CTX *context;
    int timer; /* -1 if the application is called back */
    void (*on_free)(void *);
    void *argument;
};

static const char context_key;

static void destroy(ASYNC_WAIT_CTX *context, const void *key, OSSL_ASYNC_FD fd, void *data) {
    (void)context, (void)key;
    struct waker *waker = data;
    if (waker->on_free) {
        waker->on_free(waker->argument);
    }
    if (fd >= 0) {
        close(fd);
    }
    free(waker);
}

struct waker *waker_of_current_job(void) {
    ASYNC_JOB *job = host.ASYNC_get_current_job();
    ASYNC_WAIT_CTX *context = job ? host.ASYNC_get_wait_ctx(job) : NULL;
    if (!context) {
        return NULL;
    }
    OSSL_ASYNC_FD timer = -1;
    void *data;
    if (host.ASYNC_WAIT_CTX_get_fd(context, &context_key, &timer, &data)) {
        return data;
    }
    ASYNC_callback_fn callback;
    if (!host.ASYNC_WAIT_CTX_get_callback(context, &callback, &data)) {
        timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
        if (timer < 0) {
            return NULL;
        }
    }
    /* Even -1 is registered, since that is the only way to learn when the context is freed. */
    struct waker *waker = calloc(1, sizeof *waker);
    if (waker && host.ASYNC_WAIT_CTX_set_wait_fd(context, &context_key, timer, waker, destroy)) {
        waker->context = context;
        waker->timer = timer;
        return waker;
    }
    if (timer >= 0) {
        close(timer);
    }
    free(waker);
    return NULL;
}

/* Zero disarms it. Either way it is no longer readable. */
static void set_timer(const struct waker *waker, long nanoseconds) {
    timerfd_settime(waker->timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL);
}

void waker_wake(struct waker *waker) {
    ASYNC_callback_fn callback;
    void *argument;
    host.ASYNC_WAIT_CTX_set_status(waker->context, ASYNC_STATUS_OK);
    if (waker->timer >= 0) {
        set_timer(waker, 1);
    } else if (host.ASYNC_WAIT_CTX_get_callback(waker->context, &callback, &argument)) {
        callback(argument);
    }
}

void waker_wake_soon(struct waker *waker) {
    if (waker->timer >= 0) {
        set_timer(waker, CB_PROVIDER_POLL_MICROSECONDS * 1000L);
    } else {
        host.ASYNC_WAIT_CTX_set_status(waker->context, ASYNC_STATUS_EAGAIN);
    }
}

void waker_reset(struct waker *waker) {
    host.ASYNC_WAIT_CTX_set_status(waker->context, ASYNC_STATUS_OK);
    if (waker->timer >= 0) {
        set_timer(waker, 0);
    }
}

void waker_watch(struct waker *waker, void (*on_free)(void *), void *argument) {
    waker->on_free = on_free;
    waker->argument = argument;
}
