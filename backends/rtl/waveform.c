#include "waveform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

cb_status waveform_open(waveform *file, const char *path, cb_error *error) {
    struct stat existing;
    const bool exists = stat(path, &existing) == 0;
    if (!*path || (exists && !S_ISREG(existing.st_mode))) {
        return cb_fail(error, CB_BAD_ARGUMENT, "trace must name an ordinary file, not '%s'", path);
    }
    file->path = exists ? realpath(path, NULL) : strdup(path);
    if (!file->path || asprintf(&file->draft, "%s.XXXXXX", file->path) < 0) {
        file->draft = NULL;
        return cb_fail(error, CB_NO_MEMORY, "no memory for the trace's name");
    }
    /* Only its owner may read it, which suits a file that shows keys. */
    const int descriptor = mkostemp(file->draft, O_CLOEXEC);
    if (descriptor < 0) {
        return cb_fail(error, CB_BAD_ARGUMENT, "cannot write the trace %s: %s", path,
                       strerror(errno));
    }
    file->stream = fdopen(descriptor, "w");
    if (!file->stream) {
        (void)close(descriptor);
        (void)unlink(file->draft);
        return cb_fail(error, CB_NO_MEMORY, "no memory for the trace");
    }
    return CB_OK;
}

cb_status waveform_check(const waveform *file, cb_error *error) {
    if (file->stream && (fflush(file->stream) != 0 || ferror(file->stream))) {
        return cb_fail(error, CB_DEVICE_ERROR, "cannot write the trace %s: %s", file->path,
                       strerror(errno));
    }
    return CB_OK;
}

void waveform_close(waveform *file, bool keep) {
    if (file->stream) {
        const bool whole = !ferror(file->stream);
        if (fclose(file->stream) != 0 || !whole || !keep || rename(file->draft, file->path) != 0) {
            (void)unlink(file->draft);
        }
    }
    free(file->path);
    free(file->draft);
}
