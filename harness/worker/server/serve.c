#include "harness/worker/server/serve.h"

#include <cipherbed/backend.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/ops/instructions.h"
#include "harness/worker/server/core_clock.h"
#include "harness/worker/server/cores.h"
#include "harness/worker/server/fence.h"
#include "harness/worker/server/requests.h"
#include "harness/worker/server/streams.h"

static bool serve_survey(struct wire *request, struct wire *reply) {
    struct survey survey;
    take_survey(&request->arena, &survey);
    wire_survey(reply, &survey);
    return wire_finished(request);
}

/* Without this, a backend that failed to load for want of a descriptor would seem unavailable. */
static void end_if_short_of_descriptors(void) {
    int ends[2];
    if (pipe(ends) != 0) {
        cb_error error;
        cb_fail(&error, CB_UNAVAILABLE, "the worker cannot open a file: %s", strerror(errno));
        notice_send(MESSAGE_OWN_TROUBLE, error.message);
        _exit(2);
    }
    close(ends[0]);
    close(ends[1]);
}

static bool serve_open(struct server *server, struct wire *request, struct wire *reply) {
    const char *spec;
    wire_text(request, &spec);
    if (!wire_finished(request) || server->spec) {
        return false;
    }
    server->spec = xstrdup(spec);
    notice_send(MESSAGE_STILL_WORKING, ""); /* a crash from here on is the backend's */
    cb_error error = {0};
    const cb_status status = cb_open(spec, &server->backend, &error);
    if (status != CB_OK) {
        end_if_short_of_descriptors();
    }
    struct open_result result = {.verdict = {status, false, error.message, error.fix}};
    if (status == CB_OK) {
        result.info = *cb_backend_info(server->backend);
    }
    wire_open_result(reply, &result);
    return true;
}

static bool serve_run(struct server *server, struct wire *request, struct wire *reply) {
    struct run_request run = {0};
    wire_run_request(request, &run);
    if (!wire_finished(request) || !server->backend) {
        return false;
    }
    struct arena *arena = &request->arena;
    const char *before = streams_take_printed(arena);
    struct run_result result;
    run_jobs(server->backend, &run, arena, &result);
    const char *during = streams_take_printed(arena);
    if (before || during) {
        result.printed = arena_printf(arena, "the backend printed to standard output%s: \"%s\"",
                                      during ? "" : " before this job", during ? during : before);
    }
    wire_run_result(reply, &result);
    fence_free_all();
    return true;
}

static bool serve_bench_load(struct server *server, struct wire *request, struct wire *reply) {
    struct bench_request bench = {0};
    wire_bench_request(request, &bench);
    if (!wire_finished(request) || !server->backend) {
        return false;
    }
    struct verdict verdict;
    bench_free(server->bench);
    server->bench = bench_load(server->backend, server->spec, &bench, request, &verdict);
    wire_verdict(reply, &verdict);
    return true;
}

static bool serve_bench_slice(struct server *server, struct wire *request, struct wire *reply) {
    struct slice_request wanted;
    wire_slice_request(request, &wanted);
    if (!wire_finished(request) || !server->bench) {
        return false;
    }
    struct slice slice;
    bench_time_slice(server->bench, &wanted, &slice);
    wire_slice(reply, &slice);
    return true;
}

static bool serve_leak(struct server *server, struct wire *request, struct wire *reply) {
    struct leak_request leak = {0};
    wire_leak_request(request, &leak);
    if (!wire_finished(request) || !server->backend) {
        return false;
    }
    struct leak_result result;
    seek_leak(server->backend, &leak, &request->arena, &result);
    wire_leak_result(reply, &result);
    return true;
}

static uint64_t millicycles(const struct instruction_probe *probe, void (*loop)(void),
                            unsigned attempts, bool *disturbed) {
    struct cores cores;
    cores_choose(&cores, 1);
    cores_pin(&cores, pthread_self(), 0);
    struct core_clock_span span;
    core_clock_begin(&span, false);
    const uint64_t shortest = shortest_ns(loop, attempts);
    const double hz = core_clock_end(&span);
    cores_release(&cores);
    *disturbed |= span.issue_width == 0;
    return (uint64_t)((double)shortest * hz * 1e-6 / (PROBE_LOOPS * probe->copies));
}

static bool serve_instructions(struct wire *request, struct wire *reply) {
    const struct instruction_probe *probes[MAX_PROBES];
    struct instruction_cost items[MAX_PROBES] = {0};
    struct instruction_costs costs = {items, usable_probes(&request->arena, probes)};
    for (struct instruction_cost *cost = items; cost < items + costs.count; cost++) {
        const struct instruction_probe *probe = probes[cost - items];
        cost->name = probe->name;
        cost->millicycles_each =
            millicycles(probe, probe->apart, probe->attempts, &cost->disturbed);
        cost->latency_millicycles =
            probe->chained ? millicycles(probe, probe->chained, PROBE_ATTEMPTS, &cost->disturbed)
                           : 0;
    }
    wire_instruction_costs(reply, &costs);
    return wire_finished(request);
}

bool serve(struct server *server, uint32_t type, struct wire *request, struct wire *reply) {
    switch (type) {
    case MESSAGE_SURVEY:
        return serve_survey(request, reply);
    case MESSAGE_OPEN:
        return serve_open(server, request, reply);
    case MESSAGE_RUN:
        return serve_run(server, request, reply);
    case MESSAGE_BENCH_LOAD:
        return serve_bench_load(server, request, reply);
    case MESSAGE_BENCH_SLICE:
        return serve_bench_slice(server, request, reply);
    case MESSAGE_INSTRUCTIONS:
        return serve_instructions(request, reply);
    case MESSAGE_LEAK:
        return serve_leak(server, request, reply);
    default:
        return false;
    }
}

void server_close(struct server *server) {
    bench_free(server->bench);
    cb_close(server->backend);
    free(server->spec);
}
