#include "backends/cell/output.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static cb_status cannot_write(const struct cell_output *output, cb_error *error) {
    return cb_fail(error, CB_BAD_ARGUMENT, "cannot write %s: %s", output->path, strerror(errno));
}

cb_status cell_output_open(struct cell_output *output, cb_error *error) {
    if (!output->path) {
        return CB_OK;
    }
    struct stat existing;
    const bool direct = lstat(output->path, &existing) == 0 && !S_ISREG(existing.st_mode);
    if (!direct && asprintf(&output->partial, "%s.%d.partial", output->path, gettid()) < 0) {
        output->partial = NULL;
        return cb_fail(error, CB_NO_MEMORY, "no memory for a file name");
    }
    output->file = direct ? fopen(output->path, "ae") : fopen(output->partial, "we");
    return output->file ? CB_OK : cell_output_close(output, cannot_write(output, error), error);
}

cb_status cell_output_close(struct cell_output *output, cb_status status, cb_error *error) {
    if (output->file) {
        const bool failed = ferror(output->file);
        if ((fclose(output->file) != 0 || failed) && status == CB_OK) {
            status = cannot_write(output, error);
        }
        if (output->partial && status == CB_OK && rename(output->partial, output->path) != 0) {
            status = cannot_write(output, error);
        }
        if (output->partial && status != CB_OK) {
            (void)unlink(output->partial);
        }
    }
    free(output->partial);
    *output = (struct cell_output){.path = output->path};
    return status;
}
