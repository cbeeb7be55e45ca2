/* The `ppu` backend: another backend, built for the Cell's PPU, with its instructions counted. */
#include <cipherbed/backend.h>
#include <stdlib.h>
#include <sys/param.h>

#include "backends/ppu/emulator.h"

/* A request is copied several times on its way, so a large batch goes in parts. */
enum { MAX_JOB_BYTES = 16 << 20, MAX_PART_BYTES = 64 << 20, MAX_PART_JOBS = 1024 };
enum { MAX_SPEC_BYTES = 256 };

struct instance {
    struct emulator *emulator;
    cb_capability *capabilities;
    cb_fact facts[3];
    cb_description description; /* of the batch in hand */
    struct job jobs[MAX_PART_JOBS];
    cb_task *tasks[MAX_PART_JOBS];
};

/* The worker keeps no keys, so the material goes with every part that uses it. */
struct key {
    cb_key_material material;
    uint64_t len;
    uint8_t bytes[];
};

static const cb_option_help options_help[] = {
    {"backend", "ref|table|cell", "what the PPU runs (default: ref)"},
    {"spus", "N", "passed on to cell"},
    {"rsa", "NAME", "passed on to cell"},
    {"split", "NAME", "passed on to cell"},
};

static cb_status write_spec(const cb_option *options, uint64_t count, char spec[MAX_SPEC_BYTES],
                            cb_error *error) {
    size_t len =
        snprintf(spec, MAX_SPEC_BYTES, "%s", cb_option_value(options, count, "backend", "ref"));
    for (uint64_t i = 0; i < count && len < MAX_SPEC_BYTES; i++) {
        if (strcmp(options[i].name, "backend") != 0) {
            len += snprintf(spec + len, MAX_SPEC_BYTES - len, ":%s=%s", options[i].name,
                            options[i].value);
        }
    }
    return len && len < MAX_SPEC_BYTES
               ? CB_OK
               : cb_fail(error, CB_BAD_ARGUMENT,
                         "ppu's backend and options must take 1 to 255 bytes");
}

static cb_status fill_info(struct instance *ppu, cb_info *info, cb_error *error) {
    const cb_info *inner = emulator_info(ppu->emulator);
    ppu->capabilities = calloc(inner->capability_count + 1, sizeof *ppu->capabilities);
    if (!ppu->capabilities) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    for (uint64_t i = 0; i < inner->capability_count; i++) {
        cb_capability *capability = &ppu->capabilities[i];
        *capability = inner->capabilities[i];
        const cb_op op = CB_OP(capability->algorithm, capability->min_bits);
        const cb_description d = describe(op);
        if (takes_message(d.fields) &&
            (!capability->max_len || capability->max_len > MAX_JOB_BYTES)) {
            capability->max_len = MAX_JOB_BYTES;
        }
        capability->flags |= checks_tag(op) ? CB_CAP_COMPARES_TAG : 0;
    }
    ppu->facts[0] = (cb_fact){"emulator", EMULATOR " -cpu " EMULATED_CPU};
    ppu->facts[1] = (cb_fact){"backend", inner->name};
    ppu->facts[2] = (cb_fact){"instructions", "not counted: that needs QEMU 7 or 8 with plug-ins"};
    info->clock = CB_CLOCK_COUNTED;
    info->capabilities = ppu->capabilities;
    info->capability_count = inner->capability_count;
    info->facts = ppu->facts;
    info->fact_count = CB_COUNT(ppu->facts) - emulator_counts(ppu->emulator);
    return CB_OK;
}

static void close_backend(void *instance) {
    struct instance *ppu = instance;
    emulator_close(ppu->emulator);
    free(ppu->capabilities);
    free(ppu);
}

static cb_status open_backend(const cb_option *options, uint64_t option_count, cb_info *info,
                              void **instance, cb_error *error) {
    struct instance *ppu = calloc(1, sizeof *ppu);
    if (!ppu) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    char spec[MAX_SPEC_BYTES];
    cb_status status = write_spec(options, option_count, spec, error);
    if (status == CB_OK) {
        status = emulator_open(spec, &ppu->emulator, error);
    }
    if (status == CB_NOT_FOUND) {
        status =
            cb_fail(error, CB_BAD_ARGUMENT, "'%.*s' is not built for the PPU; backend= takes %s",
                    (int)strcspn(spec, ":"), spec, options_help[0].values);
    }
    if (status == CB_OK) {
        status = fill_info(ppu, info, error);
    }
    if (status != CB_OK) {
        close_backend(ppu);
        return status;
    }
    *instance = ppu;
    return CB_OK;
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material,
                             void **prepared, cb_error *error) {
    (void)instance, (void)op;
    cb_key_material copy = *material;
    uint64_t len = 0;
    for (size_t i = 0; i < CB_KEY_PARTS; i++) {
        len += key_part(&copy, i)->len;
    }
    if (len > MAX_JOB_BYTES) {
        return cb_fail(error, CB_UNSUPPORTED, "ppu takes keys of up to 16 MiB");
    }
    struct key *key = malloc(sizeof *key + len);
    if (!key) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    uint8_t *next = key->bytes;
    for (size_t i = 0; i < CB_KEY_PARTS; i++) {
        cb_bytes *part = key_part(&copy, i);
        part->data = part->len ? memcpy(next, part->data, part->len) : next;
        next += part->len;
    }
    *key = (struct key){.material = copy, .len = len};
    *prepared = key;
    return CB_OK;
}

static void free_key(void *instance, cb_op op, void *prepared) {
    (void)instance, (void)op;
    struct key *key = prepared;
    cb_wipe(key, sizeof *key + key->len);
    free(key);
}

/* Gives the bytes that the task adds to the request, or more if its key is there already. */
static uint64_t add_task(struct instance *ppu, struct run_request *request, cb_task *task) {
    const cb_description *d = &ppu->description;
    const struct key *key = task->key;
    const cb_field tag = buffer_rule(d->fields, CB_BUFFER_TAG);
    cb_bytes left[CB_BUFFERS] = {
        [CB_BUFFER_IV] = {task->iv, task->iv_len},
        [CB_BUFFER_AAD] = {task->aad, task->aad_len},
        [CB_BUFFER_IN] = {task->in, task->len},
        [CB_BUFFER_TAG] = {task->tag, is_written(&tag) ? sizeof task->tag : task->tag_len}};
    struct job job = {.key = key ? &key->material : NULL};
    for (size_t i = 0; i < d->field_count; i++) {
        cb_bytes *buffer = &left[d->fields[i].buffer];
        job.fields[i] = (cb_bytes){buffer->data, MIN(buffer->len, d->fields[i].max_len)};
        *buffer = buffer->len ? (cb_bytes){buffer->data + job.fields[i].len,
                                           buffer->len - job.fields[i].len}
                              : *buffer;
    }
    ppu->tasks[request->job_count] = task;
    ppu->jobs[request->job_count++] = job_question(d, job);
    return task->len + task->iv_len + task->aad_len + (key ? key->len : 0);
}

/* The library has checked the job, so the worker's output is as long as the task's. */
static void take_result(const cb_description *d, cb_task *task, const struct job_result *result,
                        cb_error *error) {
    task->status = result->status;
    if (result->status == CB_OK) {
        uint8_t *out = task->out;
        for (size_t i = 0; i < d->field_count; i++) {
            if (d->fields[i].buffer == CB_BUFFER_TAG) {
                memcpy(task->tag, result->fields[i].data, result->fields[i].len);
            } else {
                out = mempcpy(out, result->fields[i].data, result->fields[i].len);
            }
        }
    } else if (result->status != CB_AUTH_FAILED && result->status != CB_REJECTED &&
               !*error->message) {
        cb_fail(error, result->status, "%s", result->message);
    }
}

/* Runs tasks from `*next` on, and moves it past them. */
static cb_status run_part(struct instance *ppu, cb_work *work, uint64_t *next, cb_error *error) {
    /* The library on this side has already blinded the input, and will check the output. */
    const cb_description *d = &ppu->description;
    struct run_request request = {.op = work->op, .flags = d->batch_flags, .jobs = ppu->jobs};
    uint64_t bytes = 0;
    while (*next < work->count && request.job_count < MAX_PART_JOBS && bytes < MAX_PART_BYTES) {
        cb_task *task = &work->tasks[(*next)++];
        if (task->iv_len > MAX_JOB_BYTES) {
            take_result(d, task,
                        &(struct job_result){.status = CB_UNSUPPORTED,
                                             .message = "ppu takes IVs of up to 16 MiB"},
                        error);
        } else {
            bytes += add_task(ppu, &request, task);
        }
    }
    const struct run_result *result;
    struct totals totals;
    const cb_status status = emulator_run(ppu->emulator, &request, bytes, &result, &totals, error);
    if (status != CB_OK) {
        return status;
    }
    for (uint64_t i = 0; i < request.job_count; i++) {
        take_result(d, ppu->tasks[i], &result->jobs[i], error);
    }
    if (emulator_counts(ppu->emulator)) {
        cb_report_add(work->report, "instructions", totals.instructions, 0);
    }
    if (totals.spu_cycles) {
        cb_report_add(work->report, "spu_cycles", totals.spu_cycles, 0);
    }
    return CB_OK;
}

static cb_status run(void *instance, cb_work *work, cb_error *error) {
    struct instance *ppu = instance;
    ppu->description = describe(work->op);
    cb_status status = CB_OK;
    for (uint64_t next = 0; status == CB_OK && next < work->count;) {
        status = run_part(ppu, work, &next, error);
    }
    return status;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "ppu",
    .summary = "portable C on the Cell's big-endian PPU, under QEMU, with instruction counts",
    .options = options_help,
    .option_count = CB_COUNT(options_help),
    .open = open_backend,
    .close = close_backend,
    .prepare_key = prepare_key,
    .free_key = free_key,
    .run = run,
};
