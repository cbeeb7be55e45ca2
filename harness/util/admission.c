#include "harness/util/admission.h"

#include <errno.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

int admission_spare(void) {
    return eventfd(0, EFD_CLOEXEC);
}

static enum admission take(int listener, int *client) {
    *client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (*client >= 0) {
        return ADMISSION_ACCEPTED;
    }
    return errno == EAGAIN || errno == EINTR || errno == ECONNABORTED ? ADMISSION_NONE
                                                                      : ADMISSION_STALLED;
}

/* The spare may be missing, because another thread can take its slot while it is closed. */
enum admission admission_take(int listener, int *spare, int *client) {
    if (*spare < 0) {
        *spare = admission_spare();
    }
    enum admission outcome = take(listener, client);
    const int cause = errno;
    if (outcome == ADMISSION_STALLED && (cause == EMFILE || cause == ENFILE) && *spare >= 0) {
        close(*spare);
        outcome = take(listener, client);
        if (outcome == ADMISSION_ACCEPTED) {
            close(*client);
            outcome = ADMISSION_SHED;
        }
        *spare = admission_spare();
        errno = cause;
    }
    return outcome;
}
