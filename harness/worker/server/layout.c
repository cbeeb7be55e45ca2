#include "harness/worker/server/layout.h"

#include <inttypes.h>
#include <string.h>

#include "harness/core/ops.h"
#include "harness/worker/server/fence.h"

/* Output starts as this, so that a backend that writes nothing cannot match by luck. */
#define UNWRITTEN 0xa5

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static uint8_t *fill(uint8_t *buffer, uint64_t len, cb_bytes unit) {
    uint64_t filled = unit.len < len ? unit.len : len;
    memcpy(buffer, unit.data, filled);
    for (; filled < len; filled *= 2) {
        memcpy(buffer + filled, buffer, filled < len - filled ? filled : len - filled);
    }
    return buffer;
}

static uint8_t *reserve(const struct run_request *batch, const char *name, uint64_t len,
                        struct alignment alignment, struct arena *arena) {
    return batch->fenced ? fence_alloc(name, len, alignment) : arena_alloc(arena, len, 1);
}

static const uint8_t *place(const struct run_request *batch, const char *name, cb_bytes unit,
                            uint64_t len, struct alignment alignment, struct arena *arena) {
    return len == unit.len && (!batch->fenced || len == 0)
               ? unit.data
               : fill(reserve(batch, name, len, alignment, arena), len, unit);
}

cb_job job_lay_out(const struct run_request *batch, const struct job_request *request,
                   struct arena *arena) {
    const struct alignment alignment = request->alignment;
    const uint64_t in_len = request->repeat_to ? request->repeat_to : request->in.len;
    const uint64_t out_len = cb_op_output_length(batch->op, in_len);
    const uint64_t room = request->in_place ? larger(in_len, out_len) : out_len;
    uint8_t *out = memset(reserve(batch, "the output", room, alignment, arena), UNWRITTEN, out_len);
    /* A longer tag is refused before it is read. */
    uint8_t *tag = memset(arena_alloc(arena, BLOCK_BYTES, 1), UNWRITTEN, BLOCK_BYTES);
    if (request->tag.data && request->tag.len <= BLOCK_BYTES) {
        memcpy(tag, request->tag.data, request->tag.len);
    }
    /* Input and output are misaligned unlike each other too. */
    const struct alignment other = {alignment.from_start, alignment.offset * 3 % (MAX_OFFSET + 1)};
    return (cb_job){
        .in = request->in_place ? fill(out, in_len, request->in)
              : batch->fenced && in_len == 0
                  ? fence_alloc("the input", 0, other)
                  : place(batch, "the input", request->in, in_len, other, arena),
        .in_len = in_len,
        .out = out,
        .out_len = out_len,
        .iv = place(batch, "the IV", request->iv, request->iv.len, alignment, arena),
        .iv_len = request->iv.len,
        .aad = place(batch, "the AAD", request->aad, request->aad.len, alignment, arena),
        .aad_len = request->aad.len,
        .tag = tag,
        .tag_len = request->tag.len,
    };
}

/* Holds bytes `from` to `len` of a buffer to the unit that it was filled with. */
static const char *changed(struct arena *arena, const char *name, const uint8_t *buffer,
                           uint64_t from, uint64_t len, cb_bytes unit) {
    for (uint64_t at = from; at < len && unit.len > 0; at++) {
        if (buffer[at] != unit.data[at < unit.len ? at : at % unit.len]) {
            return arena_printf(arena, "the backend changed byte %" PRIu64 " of %s", at, name);
        }
        if (at == from + unit.len && memcmp(buffer + from, buffer + at, len - at) == 0) {
            break;
        }
    }
    return NULL;
}

static const char *disturbed(struct arena *arena, const char *name, const uint8_t *buffer,
                             uint64_t len, cb_bytes unit) {
    const char *words = changed(arena, name, buffer, 0, len, unit);
    return words || len == 0 ? words : fence_breach(arena, name, buffer, len);
}

const char *job_trespass(const struct job_request *request, const cb_job *job,
                         struct arena *arena) {
    const uint64_t room = request->in_place ? larger(job->in_len, job->out_len) : job->out_len;
    const uint64_t written = job->status == CB_UNSUPPORTED ? 0 : job->out_len;
    const char *const findings[] = {
        fence_breach(arena, "the output", job->out, room),
        request->in_place ? changed(arena, "the input", job->in, written, job->in_len, request->in)
                          : disturbed(arena, "the input", job->in, job->in_len, request->in),
        disturbed(arena, "the IV", job->iv, job->iv_len, request->iv),
        disturbed(arena, "the AAD", job->aad, job->aad_len, request->aad),
    };
    for (size_t i = 0; i < COUNT_OF(findings); i++) {
        if (findings[i]) {
            return findings[i];
        }
    }
    return NULL;
}
