#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "harness/bench/bench_table.h"
#include "harness/bench/contest.h"
#include "harness/cli/commands.h"
#include "harness/cli/session.h"
#include "harness/core/ops.h"

#define DEFAULT_OPS                                                                                \
    "aes-128-ecb-enc,aes-128-cbc-*,aes-128-ctr,aes-128-gcm-*,aes-256-ctr,aes-256-gcm-enc,ghash,"   \
    "sha*,hmac-*,rsa-[124]*-private,rsa-2048-public,modexp-1024"
#define MAX_POINTS 100000

struct bench_options {
    const char *size, *batch, *keys, *threads, *seconds, *guarded;
};

struct counts {
    uint64_t *values;
    size_t count;
};

static bool parse_counts(struct arena *arena, const char *option, const char *text, uint64_t max,
                         struct counts *counts) {
    struct words items;
    if (!split_list(arena, option, text, &items)) {
        return false;
    }
    *counts = (struct counts){arena_alloc(arena, items.count, sizeof(uint64_t)), 0};
    for (size_t i = 0; i < items.count; i++) {
        uint64_t value = SIZE_IMIX;
        const bool is_mix = strcasecmp(option, "size") == 0 && !strcasecmp(items.items[i], "imix");
        if (!is_mix && !parse_count(option, items.items[i], 1, max, &value)) {
            return false;
        }
        size_t place = 0;
        while (place < counts->count && counts->values[place] != value) {
            place++;
        }
        counts->values[place] = value;
        counts->count += place == counts->count;
    }
    return true;
}

static bool add_point(struct contest *contest, struct bench_point *points,
                      const struct bench_point *point) {
    if (point_bytes(point) > CB_MAX_BATCH_BYTES) {
        complain("a batch of %" PRIu64 " such messages is past the limit of 8 GiB", point->batch);
        return false;
    }
    points[contest->point_count++] = *point;
    if (contest->both_kinds && CB_OP_ALGORITHM(point->op) == CB_RSA_PRIVATE) {
        points[contest->point_count] = *point;
        points[contest->point_count++].guarded = true;
    }
    return true;
}

static bool plan(struct session *session, const struct bench_options *given,
                 struct contest *contest) {
    struct arena *arena = &session->arena;
    struct counts sizes, batches, threads;
    uint64_t keys;
    if (!parse_counts(arena, "size", given->size, CB_MAX_MESSAGE_BYTES, &sizes) ||
        !parse_counts(arena, "batch", given->batch, CB_MAX_BATCH_JOBS, &batches) ||
        !parse_counts(arena, "threads", given->threads, MAX_BENCH_THREADS, &threads) ||
        !parse_count("keys", given->keys, 1, CB_MAX_BATCH_JOBS, &keys) ||
        (given->seconds && !parse_seconds("seconds", given->seconds, &contest->seconds))) {
        return false;
    }
    const size_t shapes = batches.count * threads.count;
    if ((double)session->ops.op_count * (double)sizes.count * (double)shapes > MAX_POINTS) {
        complain("that is past the limit of %d combinations in one run", MAX_POINTS);
        return false;
    }
    contest->both_kinds = given->guarded != NULL;
    struct bench_point *points =
        arena_alloc(arena, session->ops.op_count * (sizes.count + contest->both_kinds) * shapes,
                    sizeof *points);
    contest->points = points;
    for (const cb_op *op = session->ops.ops; op < session->ops.ops + session->ops.op_count; op++) {
        const size_t size_count = works_on_numbers(algorithm_of(*op)) ? 1 : sizes.count;
        for (size_t i = 0; i < size_count * shapes; i++) {
            const struct bench_point point = {.op = *op,
                                              .size = sizes.values[i / shapes],
                                              .batch = batches.values[i % shapes / threads.count],
                                              .keys = keys,
                                              .threads = threads.values[i % threads.count]};
            if (!add_point(contest, points, &point)) {
                return false;
            }
        }
    }
    if (!given->seconds) {
        contest->seconds = fmin(60, 2 + (double)contest->point_count);
    }
    return true;
}

static int conclude(const json_t *results) {
    const json_t *unmeasured = json_object_get(results, "unmeasured");
    for (size_t i = 0; i < json_array_size(unmeasured); i++) {
        if (json_is_true(json_object_get(json_array_get(unmeasured, i), "failed"))) {
            return EXIT_BACKEND_FAILED;
        }
    }
    if (json_array_size(json_object_get(results, "measurements")) > 0 || workers_interrupted()) {
        return EXIT_ALL_WELL;
    }
    return complain("nothing was measured%s",
                    unmeasured ? "" : ": no chosen backend supports a chosen operation");
}

static int compete(struct session *session, struct contest *contest) {
    /* The oracle runs here, wherever the backends do. */
    struct via here;
    via_parse(&session->arena, NULL, NULL, &here);
    const struct launch launch = {.argv = (char *const *)here.command.items,
                                  .stops_on_trouble = session->launch.stops_on_trouble};
    contest->oracle = worker_new(&launch, ORACLE_NAME);
    contest->surveyor = session->surveyor;
    contest->workers = session->workers;
    contest->worker_count = session->worker_count;
    contest->may_skip = !session->given.backend;
    contest->emulated = session->via.is_emulator;
    contest->results = session->results;

    cb_error error;
    session_survive_interrupt();
    const enum contest_outcome outcome = contest_run(contest, &error);
    worker_free(contest->oracle);
    print_measurements(session->results, session->tables);
    if (outcome == CONTEST_LACKED_RESOURCES) {
        return complain("some figures are missing for want of memory or another resource");
    }
    if (outcome == CONTEST_ORACLE_FAILED) {
        complain("the oracle, %s, failed: %s", ORACLE_NAME, error.message);
        return EXIT_BACKEND_FAILED;
    }
    return session->worker_count || !session->status ? conclude(session->results) : session->status;
}

int bench_command(int argc, char **argv) {
    struct session session = {.given.op = DEFAULT_OPS};
    struct bench_options given = {"64,1500,16K", "1,16", "16", "1", NULL, NULL};
    const struct command_option options[] = {
        SELECTION_OPTIONS(session),
        {"size", "N,...", "bytes in a message, or imix (default: 64,1500,16K)", &given.size, true},
        {"batch", "N,...", "jobs in a batch (default: 1,16)", &given.batch, true},
        {"keys", "N", "distinct keys in a batch (default: one a job, up to 16)", &given.keys,
         false},
        {"threads", "N,...", "threads, each with its own batch (default: 1)", &given.threads, true},
        {"seconds", "S", "time in all (default: about 1 a combination, up to 60)", &given.seconds,
         false},
        {"guarded", NULL, "also time RSA private with blinding and the fault check", &given.guarded,
         false},
        JSON_OPTION(session),
        JUNIT_OPTION(session),
        WORKER_OPTIONS(session)};
    const struct command_syntax syntax = {
        .usage = "bench [OPTIONS]",
        .description =
            "Times the backends in turns, and gives cycles/byte and ops/s for each whose timed\n"
            "output was right. Without --op it runs the operations that matter most to TLS.",
        .examples = "  cipherbed bench --op aes-128-gcm-enc --size 1500,16K --batch 16\n"
                    "  cipherbed bench --backend ./mine.so --op '*' --json mine.json\n",
        .options = options,
        .option_count = COUNT_OF(options)};
    struct contest contest = {0};
    int status;
    if (parse_arguments(argc, argv, &syntax, &session.arena, NULL, &status)) {
        status =
            session_prepare(&session) && plan(&session, &given, &contest) && session_open(&session)
                ? compete(&session, &contest)
                : EXIT_BAD_INPUT;
    }
    return session_close(&session, status);
}
