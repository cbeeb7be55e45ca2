#include "harness/job/job.h"

#include <sys/param.h>

#define UNWRITTEN 0xa5

static bool has_chosen_length(const cb_field *field) {
    return field->min_len < field->max_len && !(field->flags & CB_FIELD_LIKE_INPUT);
}

uint64_t job_length(const cb_description *d, const struct job *job, size_t field) {
    const cb_field *rule = &d->fields[field];
    if (field == IN || rule->flags & CB_FIELD_LIKE_INPUT) {
        return job->repeat_to ? job->repeat_to : job->fields[IN].len;
    }
    return is_written(rule) && !has_chosen_length(rule) ? rule->max_len : job->fields[field].len;
}

struct job job_question(const cb_description *d, struct job job) {
    for (size_t i = 0; i < d->field_count; i++) {
        if (is_written(&d->fields[i])) {
            job.fields[i] =
                (cb_bytes){NULL, has_chosen_length(&d->fields[i]) ? job.fields[i].len : 0};
        }
    }
    return job;
}

cb_job job_lay_out(const cb_description *d, const struct job *job, buffer_source *source,
                   void *context) {
    uint64_t len[CB_BUFFERS] = {0};
    const uint8_t *own[CB_BUFFERS] = {0};
    for (size_t i = 0; i < d->field_count; i++) {
        const uint32_t buffer = d->fields[i].buffer;
        const bool is_whole = !len[buffer] && job->fields[i].len == job_length(d, job, i);
        own[buffer] = is_whole && !is_written(&d->fields[i]) ? job->fields[i].data : NULL;
        len[buffer] += job_length(d, job, i);
    }
#define BUFFER(name) source(context, CB_BUFFER_##name, len[CB_BUFFER_##name], own[CB_BUFFER_##name])
    cb_job built = {.in_len = len[CB_BUFFER_IN],
                    .out_len = len[CB_BUFFER_OUT],
                    .iv_len = len[CB_BUFFER_IV],
                    .aad_len = len[CB_BUFFER_AAD],
                    .tag_len = len[CB_BUFFER_TAG]};
    len[CB_BUFFER_OUT] = MAX(built.out_len, job->in_place ? built.in_len : 0);
    built.out = BUFFER(OUT);
    built.in = job->in_place ? built.out : BUFFER(IN);
    built.iv = BUFFER(IV);
    built.aad = BUFFER(AAD);
    built.tag = BUFFER(TAG);
    return built;
}

cb_bytes job_field(const cb_description *d, const struct job *job, const cb_job *built,
                   size_t field) {
    const uint8_t *const buffers[CB_BUFFERS] = {built->iv, built->aad, built->in, built->out,
                                                built->tag};
    cb_bytes place = {buffers[d->fields[field].buffer], job_length(d, job, field)};
    for (size_t i = 0; i < field; i++) {
        place.data += d->fields[i].buffer == d->fields[field].buffer ? job_length(d, job, i) : 0;
    }
    return place;
}

static void fill_field(uint8_t *at, uint64_t len, cb_bytes given, bool is_output) {
    if (!given.data || !given.len) {
        memset(at, UNWRITTEN, len);
    } else if (is_output) {
        for (uint64_t i = 0; i < MIN(len, given.len); i++) {
            at[i] = (uint8_t)~given.data[i];
        }
    } else if (at != given.data) {
        memcpy(at, given.data, MIN(len, given.len));
        for (uint64_t filled = given.len; filled < len; filled *= 2) {
            memcpy(at + filled, at, MIN(filled, len - filled));
        }
    }
}

void job_fill(const cb_description *d, const struct job *job, const cb_job *built) {
    for (int outputs = 1; outputs >= 0; outputs--) { /* in place, the input must come last */
        for (size_t i = 0; i < d->field_count; i++) {
            const cb_bytes place = job_field(d, job, built, i);
            const bool is_covered =
                outputs && place.data == built->in && place.len <= built->in_len;
            if (is_written(&d->fields[i]) == outputs && place.len && !is_covered) {
                fill_field((uint8_t *)place.data, place.len, job->fields[i], outputs);
            }
        }
    }
}
