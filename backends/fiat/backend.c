/* The fiat backend: batch RSA. Submitting only queues jobs, and polling does the arithmetic. This
 * is the loop of Figure 2 in Shacham and Boneh: the scheduler chooses jobs, and a pass answers
 * them. */
#include "backends/fiat/pass.h"
#include "backends/options.h"
#include "backends/rows.h"
#include "harness/util/time.h"

#include <ctype.h>

#define MAX_IN_FLIGHT 65536
#define MAX_TIMEOUT_NS (3600 * NS_PER_SECOND)

struct instance {
    row_table rows;
    struct fiat_keyring keyring;
    struct fiat_scheduler scheduler;
    struct fiat_pass *pass;
    cb_fact facts[3];
    char group_size[2], lanes[2];
};

struct queued_job {
    struct fiat_request request; /* first, so that a request can be cast to its job */
    struct fiat_job job;
    struct batch *batch;
};

/* A submitted batch. A group is counted in the batch of its oldest job. */
struct batch {
    uint64_t grouped_jobs, single_jobs, groups, inversions;
    struct queued_job jobs[];
};

/* ---- Filling the lanes */

/* Groups of one size that have left the scheduler for the next pass. */
struct selection {
    size_t size, count;
    struct fiat_group groups[FIAT_MAX_LANES];
    struct batch *batches[FIAT_MAX_LANES][FIAT_MAX_GROUP];
};

static struct queued_job *job_of(struct fiat_request *request) {
    return (struct queued_job *)request;
}

static bool fits(const struct selection *selection, struct fiat_request *request) {
    return selection->count == 0 ||
           fiat_jobs_match(selection->groups[0].jobs[0], &job_of(request)->job);
}

static void add_group(struct selection *selection, struct fiat_request *const requests[]) {
    for (size_t i = 0; i < selection->size; i++) {
        selection->batches[selection->count][i] = job_of(requests[i])->batch;
        selection->groups[selection->count].jobs[i] = &job_of(requests[i])->job;
    }
    selection->count++;
}

/* Empties the selection. This and the next two return whether they had anything to do. */
static bool run_pass(struct instance *self, struct selection *selection) {
    const size_t count = selection->count, size = selection->size;
    if (count == 0) {
        return false;
    }
    const unsigned inversions = fiat_pass_run(self->pass, selection->groups, count, size);
    for (size_t group = 0; group < count; group++) {
        for (size_t i = 0; i < size; i++) {
            struct batch *batch = selection->batches[group][i];
            batch->single_jobs += size == 1;
            batch->grouped_jobs += size > 1;
            batch->groups += size > 1 && i == 0;
            batch->inversions += i == 0 ? inversions : 0;
        }
    }
    selection->count = 0;
    return true;
}

static bool run_groups(struct instance *self) {
    struct selection selection = {.size = self->scheduler.group_size};
    struct fiat_request *group[FIAT_MAX_GROUP];
    const size_t capacity = fiat_pass_capacity(self->pass, selection.size);
    for (size_t i = 0; i < capacity && fiat_take_group(&self->scheduler, group); i++) {
        if (!fits(&selection, group[0])) {
            run_pass(self, &selection);
        }
        add_group(&selection, group);
    }
    return run_pass(self, &selection);
}

/* A pass takes as long with idle lanes, so jobs that are not yet due fill the spare ones. */
static bool run_singles(struct instance *self) {
    struct selection selection = {.size = 1};
    while (selection.count < fiat_pass_capacity(self->pass, 1)) {
        struct fiat_request *next = fiat_next_single(&self->scheduler);
        if (!next || !fits(&selection, next)) {
            break;
        }
        fiat_take_single(&self->scheduler);
        add_group(&selection, &next);
    }
    return run_pass(self, &selection);
}

/* ---- Keys and batches */

static cb_status prepare_key(const row_call *call, const cb_key_material *material, void *key) {
    struct instance *self = call->context;
    return fiat_key_init(&self->keyring, key, material)
               ? CB_OK
               : cb_fail(call->error, CB_NO_MEMORY, "no memory for a key");
}

static void release_key(const row_call *call, void *key) {
    struct instance *self = call->context;
    fiat_key_release(&self->keyring, key);
}

static cb_status submit(const row_call *call, cb_work *work) {
    struct instance *self = call->context;
    struct batch *batch = calloc(1, sizeof *batch + work->count * sizeof batch->jobs[0]);
    if (!batch) {
        return cb_fail(call->error, CB_NO_MEMORY, "no memory for the batch");
    }
    const uint64_t now = now_ns();
    for (uint64_t i = 0; i < work->count; i++) {
        const cb_task *task = &work->tasks[i];
        const struct fiat_key *key = task->key;
        struct queued_job *queued = &batch->jobs[i];
        queued->job = (struct fiat_job){key, task->in, task->out};
        queued->batch = batch;
        queued->request.queues = &key->family->queues;
        queued->request.exponent = self->scheduler.group_size > 1 ? key->small_exponent : 0;
        fiat_schedule(&self->scheduler, &queued->request, now);
    }
    work->ticket = batch;
    return CB_OK;
}

/* No job can arrive while the caller waits here, so a waiting poll ignores the timeout. The clock
 * is read only once, because jobs that fall due meanwhile may yet join a group after the return. */
static cb_status poll_work(void *instance, cb_work *work, int wait, cb_error *error) {
    (void)error;
    struct instance *self = instance;
    struct batch *batch = work->ticket;
    const uint64_t now = now_ns();
    while (batch->grouped_jobs + batch->single_jobs < work->count) {
        if (!run_groups(self) &&
            !((wait || fiat_single_is_due(&self->scheduler, now)) && run_singles(self))) {
            return CB_PENDING;
        }
    }
    cb_report_add(work->report, "grouped_jobs", batch->grouped_jobs, 0);
    cb_report_add(work->report, "single_jobs", batch->single_jobs, 0);
    cb_report_add(work->report, "groups", batch->groups, 0);
    cb_report_add(work->report, "inversions", batch->inversions, 0);
    free(batch);
    return CB_OK;
}

static const key_type rsa_key_type = {sizeof(struct fiat_key), prepare_key, release_key};

static const row rows[] = {
    {CB_CAP_RSA(CB_RSA_PRIVATE, CB_CAP_CONSTANT_TIME), &rsa_key_type, .run = submit},
};

/* ---- Opening */

enum { GROUP_SIZE, TIMEOUT, ARITHMETIC, DELAYED, BATCHED, PER_PRIME, SIMULTANEOUS, REORDER };
enum arithmetic { AUTO, LANES, FMA, PORTABLE };

static const cb_option_help option_help[] = {
    [GROUP_SIZE] = {"b", "1|2|4|8",
                    "jobs that share one exponentiation (default 4; 1 groups none)"},
    [TIMEOUT] = {"timeout", "TIME",
                 "how long a submitted job waits for a group, in us, ms or s (default 10ms)"},
    [ARITHMETIC] = {"arithmetic", "auto|lanes|fma|portable",
                    "default auto: the widest lanes that the CPU has; fma: the four of AVX2"},
    [DELAYED] = {"delayed-division", "on|off", "divide only at the leaves (default on)"},
    [BATCHED] = {"batched-division", "on|off", "let divisions share one inversion (default on)"},
    [PER_PRIME] = {"tree-per-prime", "on|off",
                   "a tree modulo each prime, not one modulo n (default on)"},
    [SIMULTANEOUS] = {"simultaneous", "on|off",
                      "let small powers share their squarings (default on)"},
    [REORDER] = {"reorder", "on|off", "place exponents so that the tree is balanced (default on)"},
};

static bool is_on(option_reader *reader, size_t option) {
    return option_choice(reader, &option_help[option], 0) == 0;
}

static uint64_t read_timeout_ns(option_reader *reader) {
    const char *text = cb_option_value(reader->options, reader->count, "timeout", "10ms");
    char *unit = NULL;
    const uint64_t number = strtoull(text, &unit, 10);
    const uint64_t unit_ns = strcmp(unit, "us") == 0                         ? 1000
                             : strcmp(unit, "ms") == 0                       ? 1000000
                             : strcmp(unit, "s") == 0 || (!*unit && !number) ? NS_PER_SECOND
                                                                             : 0;
    if (!isdigit((unsigned char)*text) || unit_ns == 0 || number > MAX_TIMEOUT_NS / unit_ns) {
        reader->status =
            cb_fail(reader->error, CB_BAD_ARGUMENT,
                    "timeout must be a whole number of us, ms or s up to an hour, such as 10ms, "
                    "not '%s'",
                    text);
    }
    return number * unit_ns;
}

/* NULL if this machine lacks it. */
static const struct fiat_arithmetic *find_arithmetic(enum arithmetic wanted) {
    const struct fiat_arithmetic *lanes =
        wanted == PORTABLE ? NULL : fiat_lane_arithmetic(wanted != FMA);
    return lanes || wanted == LANES || wanted == FMA ? lanes : &fiat_portable_arithmetic;
}

static cb_status open_backend(const cb_option *options, uint64_t count, cb_info *info,
                              void **instance, cb_error *error) {
    option_reader reader = {options, count, error, CB_OK};
    const size_t group_size = (size_t)1 << option_choice(&reader, &option_help[GROUP_SIZE], 2);
    const uint64_t timeout = read_timeout_ns(&reader);
    const struct fiat_arithmetic *arithmetic =
        find_arithmetic(option_choice(&reader, &option_help[ARITHMETIC], AUTO));
    struct fiat_improvements improvements;
    improvements.delayed_division = is_on(&reader, DELAYED);
    improvements.batched_division = is_on(&reader, BATCHED);
    improvements.tree_per_prime = is_on(&reader, PER_PRIME);
    improvements.simultaneous_powers = is_on(&reader, SIMULTANEOUS);
    improvements.reordering = is_on(&reader, REORDER);
    if (reader.status != CB_OK) {
        return reader.status;
    }
    if (!arithmetic) {
        return cb_unavailable(error, "the lanes need an x86-64 CPU with AVX2 and FMA",
                              "leave out arithmetic=");
    }
    struct instance *self = malloc(sizeof *self);
    struct fiat_pass *pass = self ? fiat_pass_new(arithmetic, improvements) : NULL;
    if (!pass) {
        free(self);
        return cb_fail(error, CB_NO_MEMORY, "no memory for the backend");
    }
    *self = (struct instance){
        .keyring = {.arithmetic = arithmetic},
        .scheduler = {.group_size = group_size, .timeout = timeout},
        .pass = pass,
        .facts = {{"arithmetic", arithmetic->name},
                  {"exponents_per_modulus", self->group_size},
                  {"lanes", self->lanes}},
        .group_size = {(char)('0' + group_size)},
        .lanes = {(char)('0' + arithmetic->lanes)},
    };
    rows_add(&self->rows, self, rows, CB_COUNT(rows));
    rows_declare(&self->rows, info);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    info->max_in_flight = MAX_IN_FLIGHT;
    *instance = self;
    return CB_OK;
}

static void close_backend(void *instance) {
    struct instance *self = instance;
    fiat_pass_free(self->pass);
    free(self);
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "fiat",
    .summary = "batch RSA: one exponentiation for several keys that share a modulus",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_backend,
    .close = close_backend,
    .prepare_key = rows_prepare_key,
    .free_key = rows_free_key,
    .submit = rows_run,
    .poll = poll_work,
};
