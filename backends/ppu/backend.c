/* The `ppu` backend: another backend, built for the Cell's PPU, with its instructions counted. */
#include <cipherbed/backend.h>
#include <stdlib.h>

#include "backends/ppu/emulator.h"

/* A request is copied several times on its way, so a large batch goes in parts. */
enum { MAX_JOB_BYTES = 16 << 20, MAX_PART_BYTES = 64 << 20, MAX_PART_JOBS = 1024 };
enum { MAX_SPEC_BYTES = 256 };

struct instance {
    struct emulator *emulator;
    cb_capability *capabilities;
    cb_fact facts[3];
    struct job_request jobs[MAX_PART_JOBS];
    cb_task *tasks[MAX_PART_JOBS];
    cb_key_material keys[MAX_PART_JOBS];
    uint64_t part_number;
};

/* The worker keeps no keys, so the material goes with every part that uses it. */
struct key {
    cb_key_material material;
    uint64_t part_number, index_in_part;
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

static cb_status describe(struct instance *ppu, cb_info *info, cb_error *error) {
    const cb_info *inner = emulator_info(ppu->emulator);
    ppu->capabilities = calloc(inner->capability_count + 1, sizeof *ppu->capabilities);
    if (!ppu->capabilities) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    for (uint64_t i = 0; i < inner->capability_count; i++) {
        cb_capability *capability = &ppu->capabilities[i];
        *capability = inner->capabilities[i];
        const bool takes_messages = capability->algorithm < CB_RSA_PRIVATE;
        if (takes_messages && (!capability->max_len || capability->max_len > MAX_JOB_BYTES)) {
            capability->max_len = MAX_JOB_BYTES;
        }
        if (capability->algorithm == CB_AES_GCM_DEC) {
            capability->flags |= CB_CAP_COMPARES_TAG;
        }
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
        status = describe(ppu, info, error);
    }
    if (status != CB_OK) {
        close_backend(ppu);
        return status;
    }
    *instance = ppu;
    return CB_OK;
}

#define FIELDS_OF(m)                                                                               \
    {&(m).secret, &(m).n, &(m).e, &(m).d, &(m).p, &(m).q, &(m).dp, &(m).dq, &(m).qinv}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material,
                             void **prepared, cb_error *error) {
    (void)instance, (void)op;
    cb_key_material copy = *material;
    cb_bytes *const fields[] = FIELDS_OF(copy);
    uint64_t len = 0;
    for (size_t i = 0; i < CB_COUNT(fields); i++) {
        len += fields[i]->len;
    }
    if (len > MAX_JOB_BYTES) {
        return cb_fail(error, CB_UNSUPPORTED, "ppu takes keys of up to 16 MiB");
    }
    struct key *key = malloc(sizeof *key + len);
    if (!key) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    uint8_t *next = key->bytes;
    for (size_t i = 0; i < CB_COUNT(fields); i++) {
        fields[i]->data = fields[i]->len ? memcpy(next, fields[i]->data, fields[i]->len) : next;
        next += fields[i]->len;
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

/* Gives the bytes that the task adds to the request. */
static uint64_t add_task(struct instance *ppu, struct run_request *request, cb_task *task) {
    struct key *key = task->key;
    uint64_t bytes = task->len + task->iv_len + task->aad_len;
    if (key && key->part_number != ppu->part_number) {
        key->part_number = ppu->part_number;
        key->index_in_part = request->key_count;
        ppu->keys[request->key_count++] = key->material;
        bytes += key->len;
    }
    ppu->tasks[request->job_count] = task;
    ppu->jobs[request->job_count++] = (struct job_request){
        .key = key ? key->index_in_part : NO_KEY,
        .in = {task->in, task->len},
        .iv = {task->iv, task->iv_len},
        .aad = {task->aad, task->aad_len},
        .tag = {task->tag,
                CB_OP_ALGORITHM(request->op) == CB_AES_GCM_ENC ? sizeof task->tag : task->tag_len},
    };
    return bytes;
}

/* The library has checked the job, so the worker's output is as long as the task's. */
static void take_result(cb_task *task, const struct job_result *result, cb_error *error) {
    task->status = result->status;
    if (result->status == CB_OK) {
        memcpy(task->out, result->out.data, result->out.len);
        memcpy(task->tag, result->tag.data, result->tag.len);
    } else if (result->status != CB_AUTH_FAILED && !*error->message) {
        cb_fail(error, result->status, "%s", result->message);
    }
}

/* Runs tasks from `*next` on, and moves it past them. */
static cb_status run_part(struct instance *ppu, cb_work *work, uint64_t *next, cb_error *error) {
    /* The library on this side has already blinded the input, and will check the output. */
    struct run_request request = {.op = work->op,
                                  .flags = CB_RSA_NO_BLINDING | CB_RSA_NO_FAULT_CHECK,
                                  .keys = ppu->keys,
                                  .jobs = ppu->jobs};
    uint64_t bytes = 0;
    ppu->part_number++;
    while (*next < work->count && request.job_count < MAX_PART_JOBS && bytes < MAX_PART_BYTES) {
        cb_task *task = &work->tasks[(*next)++];
        if (task->iv_len > MAX_JOB_BYTES) {
            take_result(task,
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
        take_result(ppu->tasks[i], &result->jobs[i], error);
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
    cb_status status = CB_OK;
    for (uint64_t next = 0; status == CB_OK && next < work->count;) {
        status = run_part(instance, work, &next, error);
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
