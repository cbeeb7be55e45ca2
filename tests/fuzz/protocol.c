/* Both ends of the worker protocol. The first byte chooses a message, and the rest is its payload.
 * Requests to run are really served, by `ref`. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/worker/frame.h"
#include "harness/worker/server/serve.h"
#include "tests/fuzz/fuzz.h"

static struct wire reading(const uint8_t *data, size_t size) {
    return (struct wire){
        .reading = true, .data = memcpy(xcalloc(size, 1), data, size), .len = size};
}

/* Valid requests can be arbitrarily dear. */
static bool is_cheap(const uint8_t *data, size_t size) {
    struct wire wire = reading(data, size);
    struct run_request run = {0};
    wire_run_request(&wire, &run);
    bool cheap = CB_OP_BITS(run.op) <= 600 && (run.rounds < 8 || run.rounds > MONTE_CARLO_ROUNDS);
    for (uint64_t i = 0; i < run.job_count; i++) {
        cheap &= run.jobs[i].repeat_to < 20000 || run.jobs[i].repeat_to > CB_MAX_MESSAGE_BYTES;
    }
    wire_free(&wire);
    return cheap;
}

static void serve_run(const uint8_t *data, size_t size) {
    static struct server server;
    if (!server.backend && cb_open("ref", &server.backend, NULL) != CB_OK) {
        abort();
    }
    struct wire request = reading(data, size), reply = {0};
    if (is_cheap(data, size) && serve(&server, MESSAGE_RUN, &request, &reply)) {
        struct run_result result = {0};
        reply.reading = true;
        wire_run_result(&reply, &result);
        if (!wire_finished(&reply)) {
            abort();
        }
    }
    wire_free(&request);
    wire_free(&reply);
}

static void receive_frame(const uint8_t *data, size_t size) {
    const int file = memfd_create("frame", 0);
    struct wire payload = {0};
    uint32_t type;
    if (file < 0 || pwrite(file, data, size, 0) != (ssize_t)size) {
        abort();
    }
    while (frame_receive(file, &type, &payload, NO_DEADLINE) == FRAME_OK) {
    }
    wire_free(&payload);
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size-- == 0) {
        return 0;
    }
    const uint8_t choice = *data++;
    struct wire wire = reading(data, size);
    switch (choice % 16) {
    case 1:
        wire_survey(&wire, &(struct survey){0});
        break;
    case 2:
        wire_open_result(&wire, &(struct open_result){0});
        break;
    case 3:
        wire_run_result(&wire, &(struct run_result){0});
        break;
    case 4:
        wire_bench_request(&wire, &(struct bench_request){0});
        break;
    case 5:
        wire_slice(&wire, &(struct slice){0});
        break;
    case 6:
        wire_instruction_costs(&wire, &(struct instruction_costs){0});
        break;
    case 7:
        receive_frame(data, size);
        break;
    case 8:
        wire_leak_request(&wire, &(struct leak_request){0});
        break;
    case 9:
        wire_leak_result(&wire, &(struct leak_result){0});
        break;
    default:
        serve_run(data, size);
    }
    wire_free(&wire);
    return 0;
}
