/* For LD_PRELOAD: stands in for hardware that the machine may lack.
 *
 * FAKE_DEVICES names a folder that replaces /sys/devices. FAKE_COUNTER is "user" or "kernel": a
 * cycle counter that a user may open only without the kernel, or with it too. It runs all the time,
 * as a real one does, at FAKE_HZ. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/util/time.h"

#pragma GCC visibility push(default)

static int counter = -1;

FILE *fopen(const char *filename, const char *modes) {
    static const char real[] = "/sys/devices";
    char moved[PATH_MAX];
    if (getenv("FAKE_DEVICES") && strncmp(filename, real, strlen(real)) == 0) {
        (void)snprintf(moved, sizeof moved, "%s%s", getenv("FAKE_DEVICES"),
                       filename + strlen(real));
        filename = moved;
    }
    FILE *(*next)(const char *, const char *);
    *(void **)&next = dlsym(RTLD_NEXT, "fopen");
    return next(filename, modes);
}

long syscall(long sysno, ...) {
    va_list arguments;
    va_start(arguments, sysno);
    const struct perf_event_attr *event = va_arg(arguments, const struct perf_event_attr *);
    va_end(arguments);
    const char *kind = getenv("FAKE_COUNTER");
    if (sysno != SYS_perf_event_open || !kind || (*kind == 'u' && !event->exclude_kernel)) {
        errno = EACCES;
        return -1;
    }
    return counter = open("/dev/null", O_RDONLY);
}

ssize_t read(int fd, void *buf, size_t nbytes) {
    const char *hz = getenv("FAKE_HZ");
    if (fd == counter && hz) {
        static uint64_t start;
        start = start ? start : now_ns() - 1000;
        const uint64_t running_ns = now_ns() - start;
        const uint64_t values[] = {(uint64_t)((double)running_ns * 1e-9 * strtod(hz, NULL)),
                                   running_ns};
        memcpy(buf, values, sizeof values);
        return sizeof values;
    }
    ssize_t (*next)(int, void *, size_t);
    *(void **)&next = dlsym(RTLD_NEXT, "read");
    return next(fd, buf, nbytes);
}
