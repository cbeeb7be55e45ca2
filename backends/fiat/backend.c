/* The fiat backend: batch RSA. Submitting only queues jobs; polling does the arithmetic. */
#include "backends/fiat/server.h"
#include "harness/util/time.h"

#include <cipherbed/backend.h>
#include <ctype.h>
#include <stdlib.h>

#define MAX_IN_FLIGHT 65536
#define MAX_TIMEOUT_NS (3600 * NS_PER_SECOND)

struct instance {
    struct fiat_keyring keyring;
    struct fiat_server server;
    cb_fact facts[3];
    char lanes[2];
};

struct ticket {
    struct fiat_tally tally;
    struct fiat_order orders[];
};

static const cb_option_help option_help[] = {
    {"b", "1|2|4|8", "jobs that share one exponentiation (default 4; 1 groups none)"},
    {"timeout", "TIME",
     "how long a submitted job waits for a group, in us, ms or s (default 10ms)"},
    {"arithmetic", "auto|lanes|fma|portable",
     "default auto: the widest lanes that the CPU has; fma: the four of AVX2"},
    {"delayed-division", "on|off", "divide only at the leaves (default on)"},
    {"batched-division", "on|off", "let divisions share one inversion (default on)"},
    {"tree-per-prime", "on|off", "a tree modulo each prime, not one modulo n (default on)"},
    {"simultaneous", "on|off", "let small powers share their squarings (default on)"},
    {"reorder", "on|off", "place exponents so that the tree is balanced (default on)"},
};

static const cb_capability capabilities[] = {CB_CAP_RSA(CB_RSA_PRIVATE, CB_CAP_CONSTANT_TIME)};

static cb_status read_improvements(const cb_option *options, uint64_t count,
                                   struct fiat_improvements *improvements, cb_error *error) {
    const struct {
        const char *name;
        bool *on;
    } switches[] = {{"delayed-division", &improvements->delayed_division},
                    {"batched-division", &improvements->batched_division},
                    {"tree-per-prime", &improvements->tree_per_prime},
                    {"simultaneous", &improvements->simultaneous_powers},
                    {"reorder", &improvements->reordering}};
    for (size_t i = 0; i < CB_COUNT(switches); i++) {
        const char *value = cb_option_value(options, count, switches[i].name, "on");
        *switches[i].on = strcmp(value, "on") == 0;
        if (!*switches[i].on && strcmp(value, "off") != 0) {
            return cb_fail(error, CB_BAD_ARGUMENT, "%s must be on or off, not '%s'",
                           switches[i].name, value);
        }
    }
    return CB_OK;
}

static cb_status read_timeout(const char *text, uint64_t *ns, cb_error *error) {
    char *unit = NULL;
    const uint64_t number = strtoull(text, &unit, 10);
    const uint64_t unit_ns = strcmp(unit, "us") == 0                         ? 1000
                             : strcmp(unit, "ms") == 0                       ? 1000000
                             : strcmp(unit, "s") == 0 || (!*unit && !number) ? NS_PER_SECOND
                                                                             : 0;
    if (!isdigit((unsigned char)*text) || unit_ns == 0 || number > MAX_TIMEOUT_NS / unit_ns) {
        return cb_fail(error, CB_BAD_ARGUMENT,
                       "timeout must be a whole number of us, ms or s up to an hour, such as 10ms, "
                       "not '%s'",
                       text);
    }
    *ns = number * unit_ns;
    return CB_OK;
}

static cb_status choose_arithmetic(const char *name, const struct fiat_arithmetic **chosen,
                                   cb_error *error) {
    *chosen = &fiat_portable_arithmetic;
    if (strcmp(name, "portable") == 0) {
        return CB_OK;
    }
    const bool automatic = strcmp(name, "auto") == 0, fma = strcmp(name, "fma") == 0;
    if (!automatic && !fma && strcmp(name, "lanes") != 0) {
        return cb_fail(error, CB_BAD_ARGUMENT,
                       "arithmetic must be auto, lanes, fma or portable, not '%s'", name);
    }
    const struct fiat_arithmetic *lanes = fiat_lane_arithmetic(!fma);
    if (lanes) {
        *chosen = lanes;
    } else if (!automatic) {
        return cb_unavailable(error, "the lanes need an x86-64 CPU with AVX2 and FMA",
                              "leave out arithmetic=");
    }
    return CB_OK;
}

static cb_status open_backend(const cb_option *options, uint64_t count, cb_info *info,
                              void **instance, cb_error *error) {
    const char *b = cb_option_value(options, count, "b", "4");
    if (strlen(b) != 1 || !strchr("1248", *b)) {
        return cb_fail(error, CB_BAD_ARGUMENT, "b must be 1, 2, 4 or 8, not '%s'", b);
    }
    struct fiat_scheduler scheduler = {.group_size = (size_t)(*b - '0')};
    struct fiat_improvements improvements = {0};
    const struct fiat_arithmetic *arithmetic = NULL;
    cb_status status = read_improvements(options, count, &improvements, error);
    if (status == CB_OK) {
        status = read_timeout(cb_option_value(options, count, "timeout", "10ms"),
                              &scheduler.timeout, error);
    }
    if (status == CB_OK) {
        status = choose_arithmetic(cb_option_value(options, count, "arithmetic", "auto"),
                                   &arithmetic, error);
    }
    if (status != CB_OK) {
        return status;
    }
    struct instance *self = malloc(sizeof *self);
    struct fiat_pass *pass = self ? fiat_pass_new(arithmetic, improvements) : NULL;
    if (!pass) {
        free(self);
        return cb_fail(error, CB_NO_MEMORY, "no memory for the backend");
    }
    *self = (struct instance){
        .keyring = {.arithmetic = arithmetic},
        .server = {scheduler, pass},
        .facts = {{"arithmetic", arithmetic->name},
                  {"exponents_per_modulus", b},
                  {"lanes", self->lanes}},
        .lanes = {(char)('0' + arithmetic->lanes)},
    };
    info->capabilities = capabilities;
    info->capability_count = CB_COUNT(capabilities);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    info->max_in_flight = MAX_IN_FLIGHT;
    *instance = self;
    return CB_OK;
}

static void close_backend(void *instance) {
    struct instance *self = instance;
    fiat_pass_free(self->server.pass);
    free(self);
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material, void **key,
                             cb_error *error) {
    (void)op;
    *key = fiat_key_new(&((struct instance *)instance)->keyring, material);
    return *key ? CB_OK : cb_fail(error, CB_NO_MEMORY, "no memory for a key");
}

static void free_key(void *instance, cb_op op, void *key) {
    (void)op;
    fiat_key_free(&((struct instance *)instance)->keyring, key);
}

static cb_status submit(void *instance, cb_work *work, cb_error *error) {
    struct instance *self = instance;
    struct ticket *ticket = calloc(1, sizeof *ticket + work->count * sizeof ticket->orders[0]);
    if (!ticket) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the batch");
    }
    const uint64_t now = now_ns();
    for (uint64_t i = 0; i < work->count; i++) {
        const cb_task *task = &work->tasks[i];
        ticket->orders[i].job = (struct fiat_job){task->key, task->in, task->out};
        ticket->orders[i].tally = &ticket->tally;
        fiat_server_accept(&self->server, &ticket->orders[i], now);
    }
    work->ticket = ticket;
    return CB_OK;
}

/* Nothing can arrive while the caller waits here, so a wait does not sit out the timeout. Nor is
 * the clock read again: jobs that fall due meanwhile may find partners once the caller is back. */
static cb_status poll_work(void *instance, cb_work *work, int wait, cb_error *error) {
    (void)error;
    struct instance *self = instance;
    struct ticket *ticket = work->ticket;
    const struct fiat_tally *tally = &ticket->tally;
    const uint64_t now = now_ns();
    while (tally->grouped_jobs + tally->single_jobs < work->count) {
        if (!fiat_server_turn(&self->server, now, wait)) {
            return CB_PENDING;
        }
    }
    cb_report_add(work->report, "grouped_jobs", tally->grouped_jobs, 0);
    cb_report_add(work->report, "single_jobs", tally->single_jobs, 0);
    cb_report_add(work->report, "groups", tally->groups, 0);
    cb_report_add(work->report, "inversions", tally->inversions, 0);
    free(ticket);
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "fiat",
    .summary = "batch RSA: one exponentiation for several keys that share a modulus",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_backend,
    .close = close_backend,
    .prepare_key = prepare_key,
    .free_key = free_key,
    .submit = submit,
    .poll = poll_work,
};
