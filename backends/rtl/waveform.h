/* The file that `trace=` names. It is written under a temporary name, and renamed at the end.
 */
#ifndef BACKENDS_RTL_WAVEFORM_H
#define BACKENDS_RTL_WAVEFORM_H

#include <cipherbed/backend.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct waveform {
    FILE *stream;
    char *path, *draft;
    int descriptor;
    pid_t process; /* owns the file; a forked child leaves it alone */
} waveform;

/* Close the waveform even after a failure. The stream points to the struct, so do not move it. */
cb_status waveform_open(waveform *file, const char *path, cb_error *error);

/* Fails if anything so far could not be written. */
cb_status waveform_check(const waveform *file, cb_error *error);

/* An older file is replaced only if `keep`, and if the new one is whole. */
void waveform_close(waveform *file, bool keep);

#endif
