/* The file that `trace=` names. It is written as a draft beside its place, and renamed at the end.
 */
#ifndef BACKENDS_RTL_WAVEFORM_H
#define BACKENDS_RTL_WAVEFORM_H

#include <cipherbed/backend.h>
#include <stdbool.h>

typedef struct waveform {
    FILE *stream;
    char *path, *draft;
} waveform;

/* Whatever the outcome, the waveform must be closed. */
cb_status waveform_open(waveform *file, const char *path, cb_error *error);

/* Fails if anything so far could not be written. */
cb_status waveform_check(const waveform *file, cb_error *error);

/* An older file is replaced only if `keep`, and if the new one is whole. */
void waveform_close(waveform *file, bool keep);

#endif
