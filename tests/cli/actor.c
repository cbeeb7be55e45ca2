/* A SHA-256 backend that plays a role, to see what the command line makes of it. `ref` does its
 * arithmetic. */
#include <cipherbed/backend.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

struct actor {
    cb_backend *ref;
    const char *role;
    uint64_t batches;
    pthread_t helper; /* of a threaded role */
    sem_t over;
};

static bool plays(const struct actor *actor, const char *role) {
    return strcmp(actor->role, role) == 0;
}

static bool is_threaded(const struct actor *actor) {
    return plays(actor, "threaded") || plays(actor, "threaded-gpu");
}

static void *idle(void *over) {
    sem_wait(over);
    return NULL;
}

static cb_status actor_open(const cb_option *options, uint64_t option_count, cb_info *info,
                            void **instance, cb_error *error) {
    static const cb_capability sha256 = CB_CAP_HASH(CB_SHA256, 0);
    static const cb_fact rude = {"device", "\033[2J\xff<b>"};
    static const cb_fact gpu = {"device_type", "gpu"};
    struct actor actor = {.role = cb_option_value(options, option_count, "role", "honest")};
    if (plays(&actor, "absent")) {
        return cb_unavailable(error, "no such device", "plug it in");
    }
    if (plays(&actor, "dies-opening")) {
        (void)raise(SIGKILL);
    }
    if (plays(&actor, "announcer")) {
        (void)fprintf(stderr, "opened by %d\n", (int)getpid());
    }
    *info = (cb_info){.capabilities = &sha256, .capability_count = 1};
    if (plays(&actor, "model") || plays(&actor, "stopped-model") || plays(&actor, "slow-model")) {
        info->clock = CB_CLOCK_SIMULATED;
        info->frequency_hz = plays(&actor, "slow-model") ? 4e9 : 2e9;
    } else if (plays(&actor, "counter") || plays(&actor, "idle-counter")) {
        info->clock = CB_CLOCK_COUNTED;
    } else if (plays(&actor, "rude")) {
        info->facts = &rude;
        info->fact_count = 1;
    } else if (plays(&actor, "threaded-gpu")) {
        info->facts = &gpu;
        info->fact_count = 1;
    }
    const cb_status status = cb_open("ref", &actor.ref, error);
    *instance = status == CB_OK ? malloc(sizeof actor) : NULL;
    if (!*instance) {
        return status == CB_OK ? CB_NO_MEMORY : status;
    }
    struct actor *kept = memcpy(*instance, &actor, sizeof actor);
    if (is_threaded(kept)) {
        sem_init(&kept->over, 0, 0);
        pthread_create(&kept->helper, NULL, idle, &kept->over);
    }
    return CB_OK;
}

static void actor_close(void *instance) {
    struct actor *actor = instance;
    if (is_threaded(actor)) {
        sem_post(&actor->over);
        pthread_join(actor->helper, NULL);
    }
    cb_close(actor->ref);
    free(instance);
}

static void act(struct actor *actor, cb_work *work) {
    if (plays(actor, "sleeper")) {
        usleep((useconds_t)(1000 * work->count));
    } else if (plays(actor, "slow-reader")) {
        usleep((useconds_t)(10 * work->tasks[0].len * work->count));
    } else if (plays(actor, "crasher")) {
        (void)raise(SIGKILL);
    } else if (plays(actor, "hanger") || (plays(actor, "chokes") && work->count > 16)) {
        (void)fprintf(stderr, "hanging as %d\n", (int)getpid());
        sleep(600);
    } else if (plays(actor, "c1")) {
        (void)puts("chatter\033[2J\302\2332J");
    } else if (plays(actor, "rude")) {
        (void)puts("CBW chatter");
        (void)fflush(stdout);
    } else if (work->report && (plays(actor, "model") || plays(actor, "counter"))) {
        work->report->cycles = 1000 * work->count;
        cb_report_add(work->report, "instructions", 700 * work->count, 0);
        cb_report_add(work->report, "occupancy", 3, 4);
    } else if (work->report && plays(actor, "slow-model")) {
        work->report->cycles = 1050 * work->count;
    } else if (work->report && plays(actor, "placed")) {
        cb_report_add(work->report, "cpu", (uint64_t)sched_getcpu(), 1);
    } else if (work->report && plays(actor, "device")) {
        work->report->device_ns = 500 * work->count;
    } else if (work->report && is_threaded(actor)) {
        cpu_set_t cpus;
        pthread_getaffinity_np(actor->helper, sizeof cpus, &cpus);
        cb_report_add(work->report, "helper_cpus", (uint64_t)CPU_COUNT(&cpus), 1);
    }
}

static cb_status actor_run(void *instance, cb_work *work, cb_error *error) {
    struct actor *actor = instance;
    actor->batches++;
    if (plays(actor, "tires") && actor->batches > 3) {
        return CB_OK;
    }
    act(actor, work);
    cb_status status = CB_OK;
    const uint64_t count = work->count - plays(actor, "skips-last");
    for (uint64_t i = 0; i < count && status == CB_OK; i++) {
        const cb_task *task = &work->tasks[i];
        cb_job job = {.in = task->in, .in_len = task->len, .out = task->out, .out_len = 32};
        cb_batch batch = {.size = sizeof batch, .op = work->op, .jobs = &job, .count = 1};
        status = cb_run(actor->ref, &batch, error);
    }
    return status;
}

static const cb_option_help help[] = {{"role", "NAME", "how to behave (default: honest)"}};

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,  .name = "actor",      .options = help,  .option_count = CB_COUNT(help),
    .open = actor_open, .close = actor_close, .run = actor_run,
};
