/* Accepting clients in a process that may have run out of descriptors. */
#ifndef HARNESS_UTIL_ADMISSION_H
#define HARNESS_UTIL_ADMISSION_H

/* How long to leave a listener alone after ADMISSION_STALLED. It stays readable, so a loop that
 * went on watching it would spin. */
#define ADMISSION_PAUSE_MS 100

enum admission {
    ADMISSION_ACCEPTED,
    ADMISSION_NONE,   /* no client is waiting */
    ADMISSION_SHED,   /* a client was accepted and closed at once; errno says why */
    ADMISSION_STALLED /* no client could be accepted; errno says why */
};

/* Opens a spare descriptor, or gives -1. When no other is left, admission_take closes the spare for
 * a moment, so that it can accept a client and close it. */
int admission_spare(void);

/* Takes one client from a non-blocking listener. `*client` is non-blocking too. */
enum admission admission_take(int listener, int *spare, int *client);

#endif
