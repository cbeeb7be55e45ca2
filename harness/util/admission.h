/* Accepting clients in a process that may have run out of descriptors. */
#ifndef HARNESS_UTIL_ADMISSION_H
#define HARNESS_UTIL_ADMISSION_H

/* How long to leave a listener alone after ADMISSION_STALLED. It stays readable, so a loop that
 * went on watching it would spin. */
#define ADMISSION_PAUSE_MS 100

enum admission {
    ADMISSION_ACCEPTED,
    ADMISSION_NONE,   /* no client is waiting */
    ADMISSION_SHED,   /* one was closed at once, for the reason in errno */
    ADMISSION_STALLED /* even that failed, for the reason in errno */
};

/* A descriptor to give up for a moment when no other is left, or -1. */
int admission_spare(void);

/* Takes one client from a non-blocking listener. `*client` is non-blocking too. */
enum admission admission_take(int listener, int *spare, int *client);

#endif
