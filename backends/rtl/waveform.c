#include "waveform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A forked child shares the draft's descriptor and copies its buffer, so it writes nothing. */
static ssize_t write_draft(void *waveform_file, const char *bytes, size_t len) {
    const waveform *file = waveform_file;
    for (size_t done = 0; done < len && file->process == getpid();) {
        const ssize_t written = write(file->descriptor, bytes + done, len - done);
        if (written < 0) {
            return (ssize_t)done;
        }
        done += (size_t)written;
    }
    return (ssize_t)len;
}

static int close_draft(void *waveform_file) {
    return close(((const waveform *)waveform_file)->descriptor);
}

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
    file->descriptor = mkostemp(file->draft, O_CLOEXEC);
    if (file->descriptor < 0) {
        return cb_fail(error, CB_BAD_ARGUMENT, "cannot write the trace %s: %s", path,
                       strerror(errno));
    }
    file->process = getpid();
    file->stream =
        fopencookie(file, "w", (cookie_io_functions_t){.write = write_draft, .close = close_draft});
    if (!file->stream) {
        (void)close(file->descriptor);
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
    if (file->stream && file->process != getpid()) {
        (void)fclose(file->stream);
    } else if (file->stream) {
        const bool whole = !ferror(file->stream);
        if (fclose(file->stream) != 0 || !whole || !keep || rename(file->draft, file->path) != 0) {
            (void)unlink(file->draft);
        }
    }
    free(file->path);
    free(file->draft);
}
