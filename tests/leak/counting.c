/* A simulator that computes nothing, and whose cycles are a sum of the bytes that an option names:
 * sum=BUFFER:from=N:to=N. It declares every operation constant-time. With sum=runs they count its
 * batches instead, and with sum=crash it aborts. */
#include <cipherbed/backend.h>
#include <stdlib.h>

struct counting {
    const char *sum;
    uint64_t from, to, runs;
    cb_capability capabilities[256];
};

static cb_status counting_open(const cb_option *options, uint64_t count, cb_info *info,
                               void **instance, cb_error *error) {
    struct counting *self = *instance = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    self->sum = cb_option_value(options, count, "sum", "");
    self->from = strtoull(cb_option_value(options, count, "from", "0"), NULL, 10);
    self->to = strtoull(cb_option_value(options, count, "to", "9999"), NULL, 10);
    for (uint32_t i = 0; i < CB_COUNT(self->capabilities); i++) {
        const uint32_t algorithm = (1 + i / 16) << 8 | i % 16;
        self->capabilities[i] =
            (cb_capability)CB_CAP_RANGE(algorithm, 0, 1024, 1, CB_CAP_CONSTANT_TIME);
    }
    info->capabilities = self->capabilities;
    info->capability_count = CB_COUNT(self->capabilities);
    info->clock = CB_CLOCK_SIMULATED;
    return CB_OK;
}

static uint64_t sum_if(const struct counting *self, const char *name, cb_bytes bytes) {
    uint64_t sum = 0;
    for (uint64_t i = self->from; !strcmp(self->sum, name) && i < bytes.len && i < self->to; i++) {
        sum += bytes.data[i];
    }
    return sum;
}

static cb_status counting_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                      void **key, cb_error *error) {
    (void)op;
    uint64_t *sum = *key = malloc(sizeof *sum);
    if (!sum) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    *sum = sum_if(instance, "key", material->secret) + sum_if(instance, "n", material->n) +
           sum_if(instance, "d", material->d);
    return CB_OK;
}

static void counting_free_key(void *instance, cb_op op, void *key) {
    (void)instance, (void)op;
    free(key);
}

static cb_status counting_run(void *instance, cb_work *work, cb_error *error) {
    (void)error;
    struct counting *self = instance;
    if (strcmp(self->sum, "crash") == 0) {
        abort();
    }
    work->report->cycles = strcmp(self->sum, "runs") == 0 ? ++self->runs : 1;
    for (const cb_task *task = work->tasks; task < work->tasks + work->count; task++) {
        work->report->cycles += (task->key ? *(const uint64_t *)task->key : 0) +
                                sum_if(self, "in", (cb_bytes){task->in, task->len}) +
                                sum_if(self, "iv", (cb_bytes){task->iv, task->iv_len}) +
                                sum_if(self, "aad", (cb_bytes){task->aad, task->aad_len});
    }
    return CB_OK;
}

static const cb_option_help help[] = {{"sum", "BUFFER", ""}, {"from", "N", ""}, {"to", "N", ""}};

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "counting",
    .options = help,
    .option_count = CB_COUNT(help),
    .open = counting_open,
    .close = free,
    .prepare_key = counting_prepare_key,
    .free_key = counting_free_key,
    .run = counting_run,
};
