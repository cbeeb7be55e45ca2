#include "harness/worker/server/timed_batch.h"

#include <cipherbed/backend.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "harness/core/ops.h"
#include "harness/util/time.h"

#define CACHE_LINE 64
#define HUGE_PAGE ((size_t)2 << 20)

/* Long messages are set five lines apart, or those of 4 KiB and its multiples would all compete for
 * one cache set, which punishes multi-buffer code as no real traffic would. */
static size_t stride_of(uint64_t len) {
    return (len + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE + (len >= 1024 ? 5 * CACHE_LINE : 0);
}

/* Huge pages, where the system grants them, give every worker the same cache conflicts. */
static uint8_t *map_buffers(struct timed_batch *timed, size_t len) {
    const size_t mapped_len = len + 2 * HUGE_PAGE;
    uint8_t *mapped =
        mmap(NULL, mapped_len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        timed->status = cb_fail(&timed->error, CB_NO_MEMORY, "out of memory for the batch");
        return NULL;
    }
    timed->buffers = mapped;
    timed->buffers_len = mapped_len;
    (void)madvise(mapped, mapped_len, MADV_HUGEPAGE);
    return mapped + (HUGE_PAGE - (uintptr_t)mapped % HUGE_PAGE);
}

static size_t pattern_index(const struct timed_batch *timed, uint64_t job) {
    return job % timed->request->work.job_count;
}

static uint64_t buffer_len(cb_op op, const struct job_request *job) {
    const uint64_t out_len = cb_op_output_length(op, job->in.len);
    return out_len > job->in.len ? out_len : job->in.len;
}

static void lay_out_jobs(struct timed_batch *timed) {
    const struct bench_request *request = timed->request;
    const struct run_request *work = &request->work;
    size_t total = 0;
    for (uint64_t i = 0; i < request->batch; i++) {
        total += stride_of(buffer_len(work->op, &work->jobs[pattern_index(timed, i)]));
    }
    uint8_t *buffer = map_buffers(timed, total);
    if (!buffer) {
        return;
    }
    cb_job *jobs = arena_alloc(&timed->arena, request->batch, sizeof *jobs);
    uint8_t *tags = arena_alloc(&timed->arena, request->batch, BLOCK_BYTES);
    for (uint64_t i = 0; i < request->batch; i++) {
        const struct job_request *job = &work->jobs[pattern_index(timed, i)];
        const uint64_t out_len = cb_op_output_length(work->op, job->in.len);
        jobs[i] = (cb_job){
            .key = job->key == NO_KEY ? NULL : timed->keys[job->key],
            .in = buffer,
            .in_len = job->in.len,
            .out = job->in_place ? buffer : arena_alloc(&timed->arena, out_len, 1),
            .out_len = out_len,
            .iv = job->iv.data,
            .iv_len = job->iv.len,
            .aad = job->aad.data,
            .aad_len = job->aad.len,
            .tag = tags + BLOCK_BYTES * i,
            .tag_len = job->tag.len,
        };
        buffer += stride_of(buffer_len(work->op, job));
    }
    timed->batches[0] = timed->batches[1] = (cb_batch){.size = sizeof(cb_batch),
                                                       .op = work->op,
                                                       .jobs = jobs,
                                                       .count = request->batch,
                                                       .flags = work->flags,
                                                       .report = &timed->report};
    if (request->return_tag_count) {
        jobs = arena_copy(&timed->arena, jobs, request->batch * sizeof *jobs);
        for (uint64_t i = 0; i < request->batch; i++) {
            const cb_bytes tag = request->return_tags[pattern_index(timed, i)];
            jobs[i].tag = arena_copy(&timed->arena, tag.data, tag.len);
            jobs[i].tag_len = tag.len;
        }
        timed->batches[1].jobs = jobs;
    }
}

void timed_batch_init(struct timed_batch *timed, cb_backend *backend,
                      const struct bench_request *request) {
    *timed = (struct timed_batch){
        .request = request, .backend = backend, .report.size = sizeof timed->report};
    const struct run_request *work = &request->work;
    timed->keys = arena_alloc(&timed->arena, work->key_count, sizeof(cb_key *));
    for (uint64_t i = 0; i < work->key_count && timed->status == CB_OK; i++) {
        timed->status =
            cb_key_new(backend, work->op, &work->keys[i], &timed->keys[i], &timed->error);
    }
    if (timed->status == CB_OK) {
        lay_out_jobs(timed);
        timed_batch_reset(timed);
    }
}

void timed_batch_free(struct timed_batch *timed) {
    for (uint64_t i = 0; timed->keys && i < timed->request->work.key_count; i++) {
        cb_key_free(timed->keys[i]);
    }
    if (timed->buffers) {
        munmap(timed->buffers, timed->buffers_len);
    }
    arena_free(&timed->arena);
}

static void add_report(cb_report *total, const cb_report *report) {
    total->cycles += report->cycles;
    total->device_ns += report->device_ns;
    for (uint32_t i = 0; i < report->counter_count && i < CB_MAX_COUNTERS; i++) {
        const cb_counter *counter = &report->counters[i];
        cb_report_add(total, counter->name, counter->value, counter->out_of);
    }
}

uint64_t timed_batch_run(struct timed_batch *timed, uint64_t count, cb_report *total) {
    const cb_report *report = &timed->report;
    if (count == 0 || timed->wrong) {
        return 0;
    }
    const uint64_t start = now_ns();
    for (; count > 0 && timed->status == CB_OK; count--) {
        timed->status = cb_run(timed->backend, &timed->batches[timed->turn++ & 1], &timed->error);
        if (report->cycles | report->device_ns | report->counter_count) {
            add_report(total, report);
        }
    }
    return now_ns() - start;
}

/* Every byte differs from the one that is expected. */
static void spoil(uint8_t *out, uint64_t len, cb_bytes expected) {
    for (uint64_t i = 0; i < len && i < expected.len; i++) {
        out[i] = (uint8_t)~expected.data[i];
    }
}

void timed_batch_reset(struct timed_batch *timed) {
    const struct bench_request *request = timed->request;
    for (uint64_t i = 0; i < timed->batches[0].count; i++) {
        const struct job_request *wanted = &request->work.jobs[pattern_index(timed, i)];
        const struct job_result *expected = &request->expected.jobs[pattern_index(timed, i)];
        const cb_job *job = &timed->batches[0].jobs[i];
        memcpy((uint8_t *)job->in, wanted->in.data, wanted->in.len);
        if (job->out != job->in) {
            spoil(job->out, job->out_len, expected->out);
        }
        if (wanted->tag.data && wanted->tag.len <= BLOCK_BYTES) {
            memcpy(job->tag, wanted->tag.data, wanted->tag.len);
        } else {
            spoil(job->tag, BLOCK_BYTES, expected->tag);
        }
    }
    timed->turn = 0;
}

static bool matches(const uint8_t *actual, uint64_t len, cb_bytes expected) {
    return len == expected.len && memcmp(actual, expected.data, len) == 0;
}

void timed_batch_verify(struct timed_batch *timed) {
    const cb_batch *batch = &timed->batches[0];
    const bool makes_tag = CB_OP_ALGORITHM(batch->op) == CB_AES_GCM_ENC;
    for (uint64_t i = 0; i < batch->count && timed->status == CB_OK && !timed->wrong; i++) {
        const struct job_result *expected = &timed->request->expected.jobs[pattern_index(timed, i)];
        const cb_job *job = &batch->jobs[i];
        const bool out_right = matches(job->out, job->out_len, expected->out);
        if (!out_right || (makes_tag && !matches(job->tag, job->tag_len, expected->tag))) {
            timed->wrong = true;
            cb_fail(&timed->error, CB_FAULT, "wrong %s in job %" PRIu64 " of the timed batch",
                    out_right ? "tag" : "output", i);
        }
    }
}
