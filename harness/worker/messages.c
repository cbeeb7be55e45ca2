#include "harness/worker/messages.h"

#include <search.h>

/* Applies `wire_item` to each of an array's items. A message that is being written may be in
 * read-only memory, so only a reader stores. */
#define WIRE_EACH(wire, type, items, count, wire_item)                                             \
    do {                                                                                           \
        __typeof__(type) *each = wire_array(wire, items, &(count), sizeof(type));                  \
        if ((wire)->reading) {                                                                     \
            (items) = each;                                                                        \
        }                                                                                          \
        for (uint64_t i = 0; i < (count); i++) {                                                   \
            wire_item(wire, &each[i]);                                                             \
        }                                                                                          \
    } while (0)

void wire_verdict(struct wire *wire, struct verdict *verdict) {
    wire_status(wire, &verdict->status);
    wire_bool(wire, &verdict->wrong);
    wire_text(wire, &verdict->message);
    wire_text(wire, &verdict->fix);
}

const char *fact_value(const cb_info *info, const char *name) {
    for (uint64_t i = 0; i < info->fact_count; i++) {
        if (strcmp(info->facts[i].name, name) == 0) {
            return info->facts[i].value;
        }
    }
    return "";
}

bool drives_device(const cb_info *info) {
    const char *type = fact_value(info, "device_type");
    return info->clock == CB_CLOCK_MEASURED &&
           (*type ? strcmp(type, "cpu") != 0 : info->max_in_flight > 0);
}

static void wire_fact(struct wire *wire, cb_fact *fact) {
    wire_text(wire, &fact->name);
    wire_text(wire, &fact->value);
}

void wire_survey(struct wire *wire, struct survey *survey) {
    WIRE_EACH(wire, cb_fact, survey->machine, survey->machine_count, wire_fact);
    WIRE_EACH(wire, const char *, survey->backends, survey->backend_count, wire_text);
}

static void wire_capability(struct wire *wire, cb_capability *capability) {
    wire_u32(wire, &capability->algorithm);
    wire_u32(wire, &capability->min_bits);
    wire_u32(wire, &capability->max_bits);
    wire_u32(wire, &capability->step_bits);
    wire_u32(wire, &capability->flags);
    wire_u64(wire, &capability->max_len);
}

static void wire_option_help(struct wire *wire, cb_option_help *option) {
    wire_text(wire, &option->name);
    wire_text(wire, &option->values);
    wire_text(wire, &option->help);
}

void wire_open_result(struct wire *wire, struct open_result *result) {
    cb_info *info = &result->info;
    wire_verdict(wire, &result->verdict);
    wire_u32(wire, &info->clock);
    const bool plausible = info->frequency_hz >= 1 && info->frequency_hz < 1e18;
    uint64_t hertz = plausible ? (uint64_t)info->frequency_hz : 0;
    wire_u64(wire, &hertz);
    wire_text(wire, &info->name);
    wire_text(wire, &info->summary);
    WIRE_EACH(wire, cb_capability, info->capabilities, info->capability_count, wire_capability);
    WIRE_EACH(wire, cb_fact, info->facts, info->fact_count, wire_fact);
    WIRE_EACH(wire, cb_option_help, info->options, info->option_count, wire_option_help);
    wire_u64(wire, &info->max_in_flight);
    if (wire->reading) {
        info->size = sizeof *info;
        info->frequency_hz = (double)hertz;
    }
}

static int by_key(const void *a, const void *b) {
    const uintptr_t left = (uintptr_t)*(cb_key_material *const *)a;
    const uintptr_t right = (uintptr_t)*(cb_key_material *const *)b;
    return (left > right) - (left < right);
}

/* A key goes with the first job that has it. Later jobs give only its number, which counts from 1.
 * A writer finds that in the tree `sent`. */
static void wire_key(struct wire *wire, struct run_request *request, struct job *job,
                     uint64_t *count, void **sent) {
    uint64_t number = 0;
    if (!wire->reading && job->key) {
        struct numbered {
            const cb_key_material *key;
            uint64_t number;
        } *const *found = tsearch(
            arena_copy(&wire->arena, &(struct numbered){job->key, *count + 1}, sizeof **found),
            sent, by_key);
        number = found ? (*found)->number : *count + 1;
    }
    wire_u64(wire, &number);
    wire->malformed |= number > *count + 1;
    if (wire->reading && number && !wire->malformed) {
        request->keys[number - 1].size = sizeof(cb_key_material);
        job->key = &request->keys[number - 1];
    }
    if (job->key && number == *count + 1) {
        for (size_t part = 0; part < CB_KEY_PARTS; part++) {
            wire_bytes(wire, key_part(job->key, part));
        }
        ++*count;
    }
}

static void wire_fields(struct wire *wire, cb_bytes fields[CB_MAX_FIELDS]) {
    for (cb_bytes *field = fields; field < fields + CB_MAX_FIELDS; field++) {
        bool has_data = field->data != NULL;
        wire_bool(wire, &has_data);
        if (has_data) {
            wire_bytes(wire, field);
        } else {
            wire_u64(wire, &field->len);
            wire->malformed |= field->len > CB_MAX_NUMBER_BYTES;
        }
    }
}

static void wire_job(struct wire *wire, struct job *job) {
    wire_fields(wire, job->fields);
    wire_bool(wire, &job->in_place);
    wire_bool(wire, &job->alignment.from_start);
    wire_u32(wire, &job->alignment.offset);
    wire_u32(wire, &job->submission);
    wire_u64(wire, &job->repeat_to);
    wire_u64(wire, &job->chained_len);
    wire->malformed |= job->alignment.offset > MAX_OFFSET || job->chained_len > MAX_CHAINED_BYTES ||
                       job->repeat_to > (job->fields[IN].len ? CB_MAX_MESSAGE_BYTES : 0);
}

void wire_run_request(struct wire *wire, struct run_request *request) {
    wire_u32(wire, &request->op);
    wire_u64(wire, &request->flags);
    wire_bool(wire, &request->fenced);
    wire_bool(wire, &request->keys_only);
    wire_u32(wire, &request->rounds);
    wire->malformed |= request->rounds > (request->fenced ? 0 : MONTE_CARLO_ROUNDS);
    WIRE_EACH(wire, struct job, request->jobs, request->job_count, wire_job);
    if (wire->reading) {
        request->keys = arena_alloc(&wire->arena, request->job_count, sizeof *request->keys);
    }
    void *sent = NULL;
    uint64_t count = 0;
    for (uint64_t i = 0; i < request->job_count; i++) {
        wire_key(wire, request, (struct job *)&request->jobs[i],
                 wire->reading ? &request->key_count : &count, &sent);
    }
    tree_free(sent);
}

static void wire_job_result(struct wire *wire, struct job_result *job) {
    wire_status(wire, &job->status);
    wire_text(wire, &job->message);
    for (size_t i = 0; i < CB_MAX_FIELDS; i++) {
        wire_bytes(wire, &job->fields[i]);
    }
    wire_bytes(wire, &job->previous);
    wire_text(wire, &job->overrun);
}

void wire_run_result(struct wire *wire, struct run_result *result) {
    WIRE_EACH(wire, struct job_result, result->jobs, result->job_count, wire_job_result);
    wire_text(wire, &result->printed);
}

void wire_bench_request(struct wire *wire, struct bench_request *request) {
    wire_run_request(wire, &request->work);
    wire_bool(wire, &request->alternates);
    wire_u64(wire, &request->batch);
    wire_u64(wire, &request->threads);
    wire->malformed |= request->work.job_count <= request->alternates || request->batch == 0 ||
                       request->batch > CB_MAX_BATCH_JOBS || request->threads == 0 ||
                       request->threads > MAX_BENCH_THREADS;
}

static void wire_report(struct wire *wire, cb_report *report) {
    wire_u64(wire, &report->cycles);
    wire_u64(wire, &report->device_ns);
    wire_u32(wire, &report->counter_count);
    if (report->counter_count > CB_MAX_COUNTERS) {
        wire->malformed = true;
        report->counter_count = 0;
    }
    for (uint32_t i = 0; i < report->counter_count; i++) {
        wire_text(wire, &report->counters[i].name);
        wire_u64(wire, &report->counters[i].value);
        wire_u64(wire, &report->counters[i].out_of);
    }
}

void wire_slice_request(struct wire *wire, struct slice_request *request) {
    wire_u64(wire, &request->batches);
    wire_u64(wire, &request->cpu);
}

void wire_slice(struct wire *wire, struct slice *slice) {
    wire_verdict(wire, &slice->verdict);
    wire_u64(wire, &slice->batches);
    wire_u64(wire, &slice->wall_ns);
    wire_u64(wire, &slice->taken_ns);
    wire_u64(wire, &slice->cpu);
    wire_bool(wire, &slice->mixed_cores);
    wire_u64(wire, &slice->core_hz);
    wire_u64(wire, &slice->issue_width);
    wire_report(wire, &slice->report);
}

static void wire_instruction_cost(struct wire *wire, struct instruction_cost *cost) {
    wire_text(wire, &cost->name);
    wire_u64(wire, &cost->millicycles_each);
    wire_u64(wire, &cost->latency_millicycles);
    wire_bool(wire, &cost->disturbed);
}

void wire_instruction_costs(struct wire *wire, struct instruction_costs *costs) {
    WIRE_EACH(wire, struct instruction_cost, costs->items, costs->count, wire_instruction_cost);
}

void wire_leak_request(struct wire *wire, struct leak_request *request) {
    wire_run_request(wire, &request->work);
    wire_u32(wire, &request->method);
    wire_u64(wire, &request->public_offset);
    wire_u64(wire, &request->public_len);
    wire_u64(wire, &request->classes);
    wire_u64(wire, &request->batch);
    wire_u64(wire, &request->ns);
    wire_u64(wire, &request->fewest_samples);
    wire_u64(wire, &request->seed);
    wire_bool(wire, &request->cold);
    const struct run_request *work = &request->work;
    wire->malformed |= request->method >= LEAK_METHODS || work->job_count == 0 || work->fenced ||
                       work->rounds || request->batch > MAX_LEAK_BATCH ||
                       request->classes > MAX_LEAK_CLASSES || request->classes > work->job_count ||
                       (request->method == LEAK_TIMING && (!request->classes || !request->batch));
}

void wire_leak_result(struct wire *wire, struct leak_result *result) {
    wire_verdict(wire, &result->verdict);
    wire_u64(wire, &result->errors);
    wire_bool(wire, &result->lost_track);
    WIRE_EACH(wire, uint64_t, result->samples, result->sample_count, wire_u64);
    wire_report(wire, &result->report);
}
