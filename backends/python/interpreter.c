#include "backends/python/interpreter.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The interpreter's descriptors, as host.py knows them. */
enum { CHILD_SOCKET = 3, CHILD_LIFELINE = 4 };

#define GRACE_MS 3000

/* Imports our package alone, and leaves the path as the user's environment has it. */
static const char bootstrap[] =
    "import sys\n"
    "if sys.version_info < (3, 11): sys.exit('cipherbed needs Python 3.11 or later')\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "from importlib import util\n"
    "quiet, sys.dont_write_bytecode = sys.dont_write_bytecode, True\n"
    "spec = util.spec_from_file_location('cipherbed', sys.argv.pop(1))\n"
    "sys.modules['cipherbed'] = util.module_from_spec(spec)\n"
    "spec.loader.exec_module(sys.modules['cipherbed'])\n"
    "from cipherbed.host import main\n"
    "sys.dont_write_bytecode = quiet\n"
    "main()\n";

/* This file is lib/cipherbed/loaders/python.so. A wheel has the package's modules beside lib/. */
static bool find_package(char path[PATH_MAX]) {
    static const char *const places[] = {"libexec/cipherbed/python/cipherbed/", ""};
    Dl_info own;
    char home[PATH_MAX];
    if (!dladdr(bootstrap, &own) || !realpath(own.dli_fname, home)) {
        return false;
    }
    const char *top = dirname(dirname(dirname(dirname(home))));
    for (size_t i = 0; i < CB_COUNT(places); i++) {
        if (snprintf(path, PATH_MAX, "%s/%s__init__.py", top, places[i]) < PATH_MAX &&
            access(path, R_OK) == 0) {
            return true;
        }
    }
    return false;
}

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static const char *usual_program(char buffer[PATH_MAX]) {
    const char *chosen = variable("CIPHERBED_INTERPRETER"), *active = variable("VIRTUAL_ENV"),
               *installed_for = variable("CIPHERBED_PYTHON");
    if (!chosen && active) {
        (void)snprintf(buffer, PATH_MAX, "%s/bin/python", active);
        return buffer;
    }
    return chosen ? chosen : installed_for ? installed_for : "python3";
}

static ssize_t receive(void *cookie, char *bytes, size_t len) {
    ssize_t done;
    while ((done = read(*(const int *)cookie, bytes, len)) < 0 && errno == EINTR) {
    }
    return done;
}

/* Without SIGPIPE, which is the program's to handle. */
static ssize_t transmit(void *cookie, const char *bytes, size_t len) {
    size_t sent = 0;
    while (sent < len) {
        const ssize_t done = send(*(const int *)cookie, bytes + sent, len - sent, MSG_NOSIGNAL);
        if (done < 0 && errno != EINTR) {
            break;
        }
        sent += done < 0 ? 0 : (size_t)done;
    }
    return (ssize_t)sent;
}

/* Keeps ours in `*kept`, and gives the child's a number that placing the other cannot overwrite. */
static int connect_pair(int *kept) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return -1;
    }
    *kept = ends[0];
    const int moved = fcntl(ends[1], F_DUPFD_CLOEXEC, CHILD_LIFELINE + 1);
    close(ends[1]);
    return moved;
}

static int spawn(struct interpreter *interpreter, char *const *argv) {
    const int socket = connect_pair(&interpreter->socket);
    const int lifeline = socket < 0 ? -1 : connect_pair(&interpreter->lifeline);
    int failure = errno;
    if (lifeline >= 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, socket, CHILD_SOCKET);
        posix_spawn_file_actions_adddup2(&actions, lifeline, CHILD_LIFELINE);
        pid_t pid;
        failure = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
        interpreter->pid = failure ? 0 : pid;
        posix_spawn_file_actions_destroy(&actions);
        close(lifeline);
    }
    if (socket >= 0) {
        close(socket);
    }
    return failure;
}

cb_status interpreter_start(struct interpreter *interpreter, const char *program, const char *file,
                            cb_error *error) {
    *interpreter = (struct interpreter){.owner = getpid(), .socket = -1, .lifeline = -1};
    char package[PATH_MAX], buffer[PATH_MAX];
    if (!find_package(package)) {
        return cb_unavailable(error, "cipherbed's Python package is missing",
                              "build or install cipherbed again");
    }
    program = program ? program : usual_program(buffer);
    const char *const argv[] = {program, "-u", "-c", bootstrap, package, file, NULL};
    const int failure = spawn(interpreter, (char *const *)argv);
    if (failure) {
        cb_fail(error, CB_UNAVAILABLE, "cannot start %s: %s", program, strerror(failure));
        (void)snprintf(error->fix, sizeof error->fix, "name an interpreter with :python=PATH");
        return CB_UNAVAILABLE;
    }
    const cookie_io_functions_t functions = {.read = receive, .write = transmit};
    interpreter->requests = fopencookie(&interpreter->socket, "w", functions);
    interpreter->replies = fopencookie(&interpreter->socket, "r", functions);
    return interpreter->requests && interpreter->replies
               ? CB_OK
               : cb_fail(error, CB_NO_MEMORY, "out of memory");
}

/* The end of its input tells it to exit. A forked child leaves its parent's interpreter alone. */
static void stop(struct interpreter *interpreter) {
    if (interpreter->pid == 0 || interpreter->owner != getpid()) {
        return;
    }
    shutdown(interpreter->socket, SHUT_RDWR);
    for (int ms = 0; waitpid(interpreter->pid, &interpreter->ending, WNOHANG) == 0; ms++) {
        if (ms == GRACE_MS) {
            kill(interpreter->pid, SIGKILL);
        }
        usleep(1000);
    }
    interpreter->pid = 0;
}

cb_status interpreter_lost(struct interpreter *interpreter, const char *when, cb_error *error) {
    stop(interpreter);
    const int ending = interpreter->ending;
    return WIFSIGNALED(ending)
               ? cb_fail(error, CB_DEVICE_ERROR, "Python crashed with signal %d (%s) %s",
                         WTERMSIG(ending), strsignal(WTERMSIG(ending)), when)
               : cb_fail(error, CB_DEVICE_ERROR, "Python exited with status %d %s",
                         WEXITSTATUS(ending), when);
}

void interpreter_free(struct interpreter *interpreter) {
    stop(interpreter);
    FILE *const streams[] = {interpreter->requests, interpreter->replies};
    const int descriptors[] = {interpreter->socket, interpreter->lifeline};
    interpreter->socket = -1; /* so that nothing left in a buffer is sent */
    for (size_t i = 0; i < CB_COUNT(streams); i++) {
        if (streams[i]) {
            (void)fclose(streams[i]);
        }
        if (descriptors[i] >= 0) {
            close(descriptors[i]);
        }
    }
}
