#include "backends/ppu/emulator.h"

#include <cipherbed/backend.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The client exits if memory runs out. It needs no more than this for a request and its reply. */
#define MEMORY_NEEDED(bytes) (4 * (bytes) + (4 << 20))

enum { MAX_ARGUMENTS = 16 };

struct emulator {
    char root[PATH_MAX + 32], plugin[2 * PATH_MAX + 96], program[PATH_MAX + 48];
    char *argv[MAX_ARGUMENTS];
    struct launch launch;
    struct worker *worker;
    pid_t process; /* the only one that may talk to the worker */
    bool counts;
    int totals_file;
    struct totals *totals;
};

/* The folder above the one that holds the backends. */
static char library_folder[PATH_MAX];

/* Runs at load time, because the path may be relative and the program may change directory. */
__attribute__((constructor)) static void find_library_folder(void) {
    Dl_info self;
    if (dladdr(library_folder, &self) && realpath(self.dli_fname, library_folder)) {
        for (int level = 0; level < 2; level++) {
            char *slash = strrchr(library_folder, '/');
            *(slash ? slash : library_folder) = '\0';
        }
    }
}

static bool has_memory_for(uint64_t bytes) {
    void *volatile trial = malloc(MEMORY_NEEDED(bytes));
    const bool has_memory = trial;
    free(trial);
    return has_memory;
}

/* Writing to a worker that has died raises SIGPIPE. A backend may not change the handler, so the
 * signal is blocked in this thread for a request, and then discarded. */
struct signal_guard {
    sigset_t pipe_only, before;
    bool was_pending;
};

static struct signal_guard hold_sigpipe(void) {
    struct signal_guard guard;
    sigset_t pending;
    sigemptyset(&guard.pipe_only);
    sigaddset(&guard.pipe_only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &guard.pipe_only, &guard.before);
    guard.was_pending = sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE);
    return guard;
}

static void release_sigpipe(const struct signal_guard *guard) {
    if (!guard->was_pending) {
        (void)sigtimedwait(&guard->pipe_only, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &guard->before, NULL);
}

static bool share_totals(struct emulator *emulator) {
    const int file = emulator->totals_file = memfd_create("ppu-totals", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, sizeof(struct totals)) != 0) {
        return false;
    }
    void *totals = mmap(NULL, sizeof(struct totals), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    emulator->totals = totals == MAP_FAILED ? NULL : totals;
    return emulator->totals;
}

/* QEMU's options are split at commas, unless they are doubled. */
static void write_plugin_option(struct emulator *emulator) {
    char *end = stpcpy(emulator->plugin, "file=");
    for (const char *letter = library_folder; *letter; letter++) {
        *end++ = *letter;
        if (*letter == ',') {
            *end++ = ',';
        }
    }
    (void)snprintf(end, emulator->plugin + sizeof emulator->plugin - end,
                   "/ppu/counter.so,totals=/proc/%d/fd/%d", getpid(), emulator->totals_file);
}

/* QEMU may be built without plug-ins, and from version 9 it refuses ours. It loads them before it
 * looks at the program, so an empty file will do for a trial. */
static bool loads_plugin(struct emulator *emulator) {
    char *const argv[] = {EMULATOR,         "-cpu",      EMULATED_CPU, "-plugin",
                          emulator->plugin, "/dev/null", NULL};
    posix_spawn_file_actions_t silence;
    posix_spawn_file_actions_init(&silence);
    posix_spawn_file_actions_addopen(&silence, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&silence, STDOUT_FILENO, STDERR_FILENO);
    pid_t qemu;
    if (posix_spawnp(&qemu, EMULATOR, &silence, NULL, argv, environ) == 0) {
        while (waitpid(qemu, NULL, 0) < 0 && errno == EINTR) {
        }
    }
    posix_spawn_file_actions_destroy(&silence);
    return emulator->totals->plugin_loaded;
}

static void write_command(struct emulator *emulator) {
    (void)snprintf(emulator->root, sizeof emulator->root, "%s/ppu/root", library_folder);
    (void)snprintf(emulator->program, sizeof emulator->program,
                   "%s/ppu/programs/bin/cipherbed-worker", library_folder);
    /* -U hides the variables that would lead the PPU's programs to the host's libraries. */
    char *const common[] = {EMULATOR,
                            "-cpu",
                            EMULATED_CPU,
                            "-L",
                            emulator->root,
                            "-U",
                            "CIPHERBED_BACKEND_PATH,LD_LIBRARY_PATH,LD_PRELOAD"};
    char **next = mempcpy(emulator->argv, common, sizeof common);
    if (emulator->counts) {
        *next++ = "-plugin";
        *next++ = emulator->plugin;
    }
    *next = emulator->program;
    emulator->launch.argv = emulator->argv;
}

/* The client knows only that it could not start QEMU, or how QEMU ended. */
static cb_status explain_failed_start(cb_error *error) {
    (void)snprintf(error->fix, sizeof error->fix, "%s",
                   strstr(error->message, "cannot start " EMULATOR)
                       ? "install qemu-user"
                       : "install libc6-dev-ppc64-cross, then run make");
    return CB_UNAVAILABLE;
}

cb_status emulator_open(const char *spec, struct emulator **opened, cb_error *error) {
    struct emulator *emulator = *opened = has_memory_for(0) ? calloc(1, sizeof *emulator) : NULL;
    if (!emulator) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    emulator->process = getpid();
    if (!share_totals(emulator)) {
        return cb_fail(error, CB_UNAVAILABLE, "cannot share memory with QEMU: %s", strerror(errno));
    }
    write_plugin_option(emulator);
    emulator->counts = loads_plugin(emulator);
    write_command(emulator);
    if (access(emulator->program, R_OK) != 0) {
        return cb_unavailable(error, "the worker for the PPU was not built", "run make");
    }
    emulator->worker = worker_new(&emulator->launch, spec);
    cb_status status;
    const struct signal_guard guard = hold_sigpipe();
    const enum worker_outcome outcome = worker_open(emulator->worker, &status, error);
    release_sigpipe(&guard);
    return outcome == WORKER_OK ? status : explain_failed_start(error);
}

void emulator_close(struct emulator *emulator) {
    if (!emulator) {
        return;
    }
    worker_free(emulator->worker);
    if (emulator->totals) {
        munmap(emulator->totals, sizeof *emulator->totals);
    }
    if (emulator->totals_file >= 0) {
        close(emulator->totals_file);
    }
    free(emulator);
}

const cb_info *emulator_info(const struct emulator *emulator) {
    return worker_info(emulator->worker);
}

bool emulator_counts(const struct emulator *emulator) {
    return emulator->counts;
}

cb_status emulator_run(struct emulator *emulator, const struct run_request *request, uint64_t bytes,
                       const struct run_result **result, struct totals *totals, cb_error *error) {
    if (emulator->process != getpid()) { /* parent and child would get each other's replies */
        return cb_fail(error, CB_DEVICE_ERROR,
                       "ppu was opened before this process was forked; open it again here");
    }
    if (!has_memory_for(bytes)) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    *emulator->totals = (struct totals){0};
    const struct signal_guard guard = hold_sigpipe();
    const enum worker_outcome outcome = worker_run(emulator->worker, request, result, error);
    release_sigpipe(&guard);
    *totals = *emulator->totals;
    return outcome == WORKER_OK ? CB_OK : CB_DEVICE_ERROR;
}
