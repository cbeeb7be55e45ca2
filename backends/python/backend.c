/* Makes a backend of a Python file, by passing each batch to an interpreter in a child process.
 * Any interpreter will do, since nothing links to one. cipherbed/host.py describes the messages. */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/python/interpreter.h"
#include "harness/job/fields.h"

#define MAX_CAPABILITIES 4096

struct instance {
    struct interpreter interpreter;
    cb_capability *capabilities;
    cb_fact facts[3];
    char version[64];
};

struct key {
    uint32_t len;
    uint8_t bytes[]; /* as they are sent: the parts' lengths, then the parts */
};

static bool get(struct instance *self, void *bytes, size_t len) {
    return fread(bytes, 1, len, self->interpreter.replies) == len;
}

static bool put(struct instance *self, const void *bytes, size_t len) {
    return len == 0 || fwrite(bytes, 1, len, self->interpreter.requests) == len;
}

static bool get_text(struct instance *self, char *text, size_t size) {
    uint32_t len;
    const bool whole = get(self, &len, sizeof len) && len < size && get(self, text, len);
    text[whole ? len : 0] = '\0';
    return whole;
}

static void python_close(void *instance) {
    struct instance *self = instance;
    interpreter_free(&self->interpreter);
    free(self->capabilities);
    free(self);
}

static cb_status await_greeting(struct instance *self, cb_info *info, cb_error *error) {
    uint32_t count = 0;
    const bool greeted = get_text(self, error->message, sizeof error->message) &&
                         get_text(self, error->fix, sizeof error->fix) &&
                         get_text(self, self->version, sizeof self->version) &&
                         get(self, &count, sizeof count) && count <= MAX_CAPABILITIES;
    if (greeted && count == 0) {
        return CB_REJECTED;
    }
    self->capabilities = greeted ? calloc(count, sizeof(cb_capability)) : NULL;
    if (!self->capabilities || !get(self, self->capabilities, count * sizeof(cb_capability))) {
        interpreter_lost(&self->interpreter, "before it had loaded the file", error);
        return CB_REJECTED;
    }
    self->facts[0] = (cb_fact){"library", self->version};
    self->facts[1] = (cb_fact){"device_type", "python"};
    self->facts[2] = (cb_fact){"timing", "includes a trip to the interpreter's process, on any "
                                         "cores; the device's rate is of the functions alone"};
    info->capabilities = self->capabilities;
    info->capability_count = count;
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    return CB_OK;
}

static cb_status python_open(const cb_option *options, uint64_t option_count, cb_info *info,
                             void **instance, cb_error *error) {
    struct instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    cb_status status = interpreter_start(&self->interpreter,
                                         cb_option_value(options, option_count, "python", NULL),
                                         cb_option_value(options, option_count, "file", ""), error);
    status = status == CB_OK ? await_greeting(self, info, error) : status;
    if (status != CB_OK) {
        python_close(self);
        return status;
    }
    *instance = self;
    return CB_OK;
}

static cb_status python_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                    void **prepared, cb_error *error) {
    (void)instance, (void)op;
    uint32_t lens[CB_KEY_PARTS], len = sizeof lens;
    for (size_t i = 0; i < CB_KEY_PARTS; i++) {
        lens[i] = (uint32_t)key_part(material, i)->len;
        len += lens[i];
    }
    struct key *key = *prepared = malloc(sizeof *key + len);
    if (!key) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    key->len = len;
    uint8_t *end = mempcpy(key->bytes, lens, sizeof lens);
    for (size_t i = 0; i < CB_KEY_PARTS; i++) {
        end = lens[i] ? mempcpy(end, key_part(material, i)->data, lens[i]) : end;
    }
    return CB_OK;
}

static void python_free_key(void *instance, cb_op op, void *prepared) {
    (void)instance, (void)op;
    struct key *key = prepared;
    cb_wipe(key->bytes, key->len);
    free(key);
}

static bool send_work(struct instance *self, const cb_work *work) {
    const uint32_t header[] = {work->op, (uint32_t)work->count};
    bool sent = put(self, header, sizeof header);
    for (const cb_task *task = work->tasks; sent && task < work->tasks + work->count; task++) {
        const struct key *key = task->key;
        const uint32_t lens[] = {key ? key->len : 0, (uint32_t)task->iv_len,
                                 (uint32_t)task->aad_len, (uint32_t)task->len, task->tag_len};
        sent = put(self, lens, sizeof lens) && (!key || put(self, key->bytes, key->len)) &&
               put(self, task->iv, task->iv_len) && put(self, task->aad, task->aad_len) &&
               put(self, task->in, task->len) && put(self, task->tag, task->tag_len);
    }
    return sent && fflush(self->interpreter.requests) == 0;
}

static bool receive_results(struct instance *self, cb_work *work, cb_error *error) {
    uint64_t ns;
    bool whole = get(self, &ns, sizeof ns) && get_text(self, error->message, sizeof error->message);
    for (cb_task *task = work->tasks; whole && task < work->tasks + work->count; task++) {
        whole = get(self, &task->status, sizeof task->status) &&
                (task->status != CB_OK ||
                 (get(self, task->out, cb_op_output_length(work->op, task->len)) &&
                  get(self, task->tag, sizeof task->tag)));
    }
    if (whole && work->report) {
        work->report->device_ns = ns;
    }
    return whole;
}

/* A worker is there to die of its backend's crashes: its client then finds the case, and starts
 * another. Any other program gets an error. */
static void end_worker_likewise(int ending) {
    if (strcmp(program_invocation_short_name, "cipherbed-worker") != 0) {
        return;
    }
    if (WIFSIGNALED(ending)) {
        (void)signal(WTERMSIG(ending), SIG_DFL);
        (void)raise(WTERMSIG(ending));
    }
    _exit(WEXITSTATUS(ending));
}

static cb_status python_run(void *instance, cb_work *work, cb_error *error) {
    struct instance *self = instance;
    struct interpreter *interpreter = &self->interpreter;
    if (interpreter->owner != getpid()) {
        return cb_fail(error, CB_DEVICE_ERROR, "a Python file must be opened again after a fork");
    }
    if (interpreter->pid == 0) {
        return interpreter_lost(interpreter, "in an earlier batch; open the file again", error);
    }
    if (send_work(self, work) && receive_results(self, work, error)) {
        return CB_OK;
    }
    const cb_status status = interpreter_lost(interpreter, "in this batch", error);
    end_worker_likewise(interpreter->ending);
    return status;
}

static const cb_option_help options[] = {
    {"python", "PATH", "the interpreter (default: the active environment's, or python3)"}};

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "a Python file",
    .summary = "the functions of a Python file, in a process of their own",
    .options = options,
    .option_count = CB_COUNT(options),
    .open = python_open,
    .close = python_close,
    .prepare_key = python_prepare_key,
    .free_key = python_free_key,
    .run = python_run,
};
