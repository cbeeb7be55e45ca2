/* Tells the application to resume a paused job: by the wait context's callback if it has one, and
 * otherwise by a descriptor that becomes readable. A waker lives as long as its wait context. */
#ifndef TLS_PROVIDER_WAKER_H
#define TLS_PROVIDER_WAKER_H

struct waker;

/* NULL outside an async job, or if there is no descriptor to be had: then do not pause. */
struct waker *waker_of_current_job(void);

void waker_wake(struct waker *waker);
void waker_wake_soon(struct waker *waker); /* after CB_PROVIDER_POLL_MICROSECONDS */
void waker_reset(struct waker *waker);

/* What to call if the wait context is freed. */
void waker_watch(struct waker *waker, void (*on_free)(void *), void *argument);

#endif
