/* Chooses a manager by timing each. The library's own choice, the widest, can be several times
 * slower: a wide manager pays for its idle lanes, and may lack the SHA instructions' code. Which
 * wins depends on the CPU and the library's version, so a table would not carry over.
 *
 * Each shape of batch keeps the fastest turn that any manager has had on scratch messages. A busy
 * neighbour can slow a whole race, so a long one before the shape's first batch is followed by
 * short ones at steady intervals: some fall in quiet moments, and they cost about 1% of the time.
 */
#include "adapter.h"
#include "backends/clock.h"

#define FIRST_ROUNDS 6
#define LATER_ROUNDS 2
#define BYTES_BETWEEN_RACES (48 << 20)
#define JOB_COST_IN_BYTES 256
#define MAX_JOBS 32 /* twice the lanes of the widest manager; larger batches behave alike */
#define LONGEST_SAMPLE 4096
#define TURN_BYTES 8192 /* at least: a turn must last many ticks of the clock */
#define KEY_SIZES 3

static const uint64_t sample_bytes[] = {64, 256, 1024, LONGEST_SAMPLE};

typedef struct standing {
    ipsec_manager *winner; /* NULL before the first race */
    int64_t record_ns;
    uint64_t batches, next_race;
} standing;

typedef struct ipsec_race {
    struct { /* finding a shape costs a fifth as much as a short message */
        cb_op op;
        uint64_t count, len;
        standing *shape;
    } latest;
    ipsec_key key; /* all zeros: speed does not depend on it */
    uint8_t iv[IMB_AES_BLOCK_SIZE];
    uint8_t messages[MAX_JOBS][LONGEST_SAMPLE + 64]; /* staggered over the cache's sets */
    standing standings[][KEY_SIZES][CB_COUNT(sample_bytes)][MAX_JOBS]; /* by row */
} ipsec_race;

ipsec_race *ipsec_race_new(size_t row_count) {
    ipsec_race *race;
    const size_t size = sizeof *race + row_count * sizeof race->standings[0];
    race = aligned_alloc(alignof(ipsec_race), size);
    return race ? memset(race, 0, size) : NULL;
}

static inline bool run_on(ipsec_manager *manager, const row_call *call, cb_task *tasks,
                          uint64_t count) {
    const ipsec_algorithm *algorithm = call->detail;
    for (; count > IMB_MAX_BURST_SIZE; count -= IMB_MAX_BURST_SIZE, tasks += IMB_MAX_BURST_SIZE) {
        if (!algorithm->run(manager, call, tasks, IMB_MAX_BURST_SIZE)) {
            return false;
        }
    }
    return algorithm->run(manager, call, tasks, (uint32_t)count);
}

static void hold_race(const row_call *call, standing *shape, uint64_t jobs, uint64_t len) {
    ipsec_instance *self = call->context;
    ipsec_race *race = self->race;
    const bool is_gcm = ((const ipsec_algorithm *)call->detail)->mode == IMB_CIPHER_GCM;
    cb_task tasks[MAX_JOBS];
    for (uint64_t i = 0; i < jobs; i++) {
        tasks[i] = (cb_task){.key = &race->key,
                             .in = race->messages[i],
                             .out = race->messages[i],
                             .len = len,
                             .iv = race->iv,
                             .iv_len = is_gcm ? IMB_GCM_IV_DATA_LEN : sizeof race->iv,
                             .aad = race->iv};
    }
    const int rounds = shape->batches == 1 ? FIRST_ROUNDS : LATER_ROUNDS;
    for (int turn = 0; turn < rounds * self->manager_count; turn++) {
        ipsec_manager *manager = &self->managers[turn % self->manager_count];
        bool completed = true;
        const int64_t start = clock_ns(CLOCK_MONOTONIC);
        for (uint64_t bytes = 0; bytes < TURN_BYTES; bytes += jobs * len) {
            completed &= run_on(manager, call, tasks, jobs);
        }
        const int64_t elapsed = clock_ns(CLOCK_MONOTONIC) - start;
        if (completed && elapsed < shape->record_ns) {
            shape->record_ns = elapsed;
            shape->winner = manager;
        }
    }
}

/* Finds the work's shape, and holds a race if one is due. Not inlined: a race needs a large frame.
 */
__attribute__((noinline)) static ipsec_manager *find_winner(const row_call *call,
                                                            const cb_work *work) {
    ipsec_instance *self = call->context;
    ipsec_race *race = self->race;
    const size_t algorithm = (size_t)(rows_find(&self->table, work->op) - self->table.rows);
    size_t sample = 0;
    while (sample + 1 < CB_COUNT(sample_bytes) && work->tasks[0].len > 2 * sample_bytes[sample]) {
        sample++;
    }
    const uint32_t key_size = CB_OP_BITS(work->op) / 64 % KEY_SIZES;
    const uint64_t jobs = work->count < MAX_JOBS ? work->count : MAX_JOBS;
    standing *shape = &race->standings[algorithm][key_size][sample][jobs - 1];
    if (!shape->winner) {
        *shape = (standing){.winner = self->managers, .record_ns = INT64_MAX, .next_race = 1};
    }
    if (++shape->batches == shape->next_race) {
        hold_race(call, shape, jobs, sample_bytes[sample]);
        const uint64_t batch_bytes = work->count * (work->tasks[0].len + JOB_COST_IN_BYTES);
        shape->next_race += BYTES_BETWEEN_RACES / (batch_bytes + 1) + 1;
    }
    race->latest.op = work->op;
    race->latest.count = work->count;
    race->latest.len = work->tasks[0].len;
    race->latest.shape = shape;
    return shape->winner;
}

static ipsec_manager *choose_manager(ipsec_instance *self, const row_call *call,
                                     const cb_work *work) {
    const ipsec_race *race = self->race;
    if (!race) {
        return &self->managers[0];
    }
    standing *latest = race->latest.shape;
    if (latest && race->latest.op == work->op && race->latest.count == work->count &&
        race->latest.len == work->tasks[0].len && latest->batches + 1 < latest->next_race) {
        latest->batches++;
        return latest->winner;
    }
    return find_winner(call, work);
}

cb_status ipsec_run(void *instance, cb_work *work, cb_error *error) {
    ipsec_instance *self = instance;
    const row *found = rows_find(&self->table, work->op);
    if (!found) {
        return rows_refuse(work->op, error);
    }
    const row_call *call = rows_call(&self->table, found, work->op, error);
    ipsec_manager *manager = choose_manager(self, call, work);
    if (!run_on(manager, call, work->tasks, work->count)) {
        return cb_fail(error, CB_DEVICE_ERROR, "ipsec-mb did not complete a job: %s",
                       imb_get_strerror(imb_get_errno(manager->state)));
    }
    cb_report_add(work->report, manager->counter, work->count, 0);
    return CB_OK;
}
