#include "harness/worker/process.h"

#include <cipherbed/backend.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/util/time.h"

static int spawn(pid_t *pid, char *const *argv, int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    const int failure = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool process_start(struct process *process, char *const *argv, cb_error *error) {
    int to_child[2] = {-1, -1}, from_child[2] = {-1, -1};
    const int failure = pipe2(to_child, O_CLOEXEC) == 0 && pipe2(from_child, O_CLOEXEC) == 0
                            ? spawn(&process->pid, argv, to_child[0], from_child[1])
                            : errno;
    const int ends[] = {to_child[0], from_child[1], to_child[1], from_child[0]};
    for (size_t i = 0; i < CB_COUNT(ends); i++) {
        if (ends[i] >= 0 && (failure || i < 2)) {
            close(ends[i]);
        } else if (ends[i] >= 0) {
            fcntl(ends[i], F_SETFL, O_NONBLOCK);
        }
    }
    if (failure) {
        process->pid = 0;
        cb_fail(error, CB_UNAVAILABLE, "cannot start %s: %s", argv[0], strerror(failure));
        return false;
    }
    process->input = to_child[1];
    process->output = from_child[0];
    return true;
}

void process_stop(struct process *process, double grace_seconds, cb_error *ending) {
    if (process->pid == 0) {
        return;
    }
    close(process->input);
    close(process->output);
    int status = 0;
    const uint64_t start = now_ns();
    while (waitpid(process->pid, &status, WNOHANG) == 0) {
        if (seconds_since(start) >= grace_seconds) {
            kill(process->pid, SIGKILL);
        }
        usleep(500);
    }
    if (WIFSIGNALED(status)) {
        cb_fail(ending, CB_DEVICE_ERROR, "crashed with signal %d (%s)", WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    } else {
        cb_fail(ending, CB_DEVICE_ERROR, "exited with status %d", WEXITSTATUS(status));
    }
    *process = (struct process){0};
}
