#include "builder.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char reinstall[] = "build or install cipherbed again";
static char command[PATH_MAX];

/* This file is lib/cipherbed/rtl.so. Its path may be relative, so it is read at load time. */
__attribute__((constructor)) static void find_command(void) {
    Dl_info own;
    char path[PATH_MAX];
    if (dladdr(command, &own) && realpath(own.dli_fname, path)) {
        (void)snprintf(command, sizeof command, "%s/libexec/cipherbed/synth",
                       dirname(dirname(dirname(path))));
    }
}

/* Leaves the command's standard output in `answer`, and returns 0 or an errno. */
static int ask(char *const *argv, char answer[MAX_ANSWER_BYTES]) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return errno;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child;
    const int failure = posix_spawn(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    size_t len = 0;
    for (ssize_t got; (got = read(ends[0], answer + len, MAX_ANSWER_BYTES - 1 - len)) != 0;) {
        if (got < 0 && errno != EINTR) {
            break;
        }
        len += got < 0 ? 0 : (size_t)got;
    }
    answer[len] = '\0';
    close(ends[0]);
    while (!failure && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    return failure;
}

static int ask_with(const cb_option *options, uint64_t count, char answer[MAX_ANSWER_BYTES]) {
    char **argv = (char **)calloc(count + 3, sizeof *argv);
    if (!argv) {
        return ENOMEM;
    }
    argv[0] = command;
    argv[1] = "--open-for-backend";
    uint64_t made = 0;
    while (made < count &&
           asprintf(&argv[2 + made], "%s=%s", options[made].name, options[made].value) >= 0) {
        made++;
    }
    const int failure = made == count ? ask(argv, answer) : ENOMEM;
    while (made > 0) {
        free(argv[1 + made--]);
    }
    free((void *)argv);
    return failure;
}

cb_status build_design(built_design *built, const cb_option *options, uint64_t option_count,
                       const char *symbol, cb_error *error) {
    const int failure = ask_with(options, option_count, built->answer);
    if (failure) {
        cb_unavailable(error, "", reinstall);
        (void)snprintf(error->message, sizeof error->message, "cannot start `cipherbed synth`: %s",
                       strerror(failure));
        return CB_UNAVAILABLE;
    }
    const char *path = NULL, *missing = "`cipherbed synth` gave no answer", *fix = reinstall;
    for (char *rest = built->answer; rest;) {
        char *value = strsep(&rest, "\n");
        const char *name = strsep(&value, "=");
        if (!value) {
            continue;
        }
        if (strcmp(name, "!rejected") == 0) {
            return cb_fail(error, CB_REJECTED, "%s", value);
        }
        path = strcmp(name, "!load") == 0 ? value : path;
        missing = strcmp(name, "!unavailable") == 0 ? value : missing;
        fix = strcmp(name, "!fix") == 0 ? value : fix;
        if (*name != '!' && built->fact_count < MAX_BUILT_FACTS) {
            built->facts[built->fact_count++] = (cb_fact){name, value};
        }
    }
    if (!path) {
        return cb_unavailable(error, missing, fix);
    }
    /* It is never unloaded, since Verilator leaves destructors with each thread. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    built->entry = library ? dlsym(library, symbol) : NULL;
    return built->entry ? CB_OK : cb_unavailable(error, dlerror(), "delete that file's folder");
}
