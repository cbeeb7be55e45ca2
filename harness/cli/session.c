#include "harness/cli/session.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/formats/results.h"
#include "harness/util/file.h"

#define DEFAULT_TIMEOUT_SECONDS 120

static volatile sig_atomic_t interrupting_signal;

static void on_interrupt(int signal_number) {
    interrupting_signal = signal_number;
    workers_interrupt();
}

void session_survive_interrupt(void) {
    static const int signals[] = {SIGINT, SIGTERM};
    const struct sigaction once = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
            sigaction(signals[i], &once, NULL);
        }
    }
}

void session_note(struct session *session, int status) {
    static const int gravity[] = {[EXIT_ALL_WELL] = 0,
                                  [EXIT_INCOMPLETE] = 1,
                                  [EXIT_BACKEND_FAILED] = 2,
                                  [EXIT_BAD_INPUT] = 3};
    session->status = gravity[status] > gravity[session->status] ? status : session->status;
}

/* For after a complaint. */
static bool refuse(struct session *session) {
    session_note(session, EXIT_BAD_INPUT);
    return false;
}

static bool check_outputs(struct session *session) {
    const char *const paths[] = {session->given.json, session->given.junit};
    if (paths[0] && paths[1] && strcmp(paths[0], paths[1]) == 0) {
        complain("--json and --junit both name '%s'", paths[0]);
        return false;
    }
    session->tables = stdout;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        cb_error error;
        if (paths[i] && !file_can_write(paths[i], &error)) {
            complain("%s", error.message);
            return false;
        }
        if (paths[i] && strcmp(paths[i], "-") == 0) {
            session->tables = stderr;
        }
    }
    return true;
}

bool session_prepare(struct session *session) {
    double *timeout = &session->launch.timeout_seconds;
    *timeout = session->never_times_out ? 0 : DEFAULT_TIMEOUT_SECONDS;
    if (!op_filter_parse(&session->arena, session->given.op, &session->ops) ||
        !via_parse(&session->arena, session->given.via, session->given.worker, &session->via) ||
        (session->given.timeout && !parse_seconds("timeout", session->given.timeout, timeout)) ||
        !check_outputs(session)) {
        return refuse(session);
    }
    session->launch.argv = (char *const *)session->via.command.items;
    return true;
}

static void complain_of_name(const struct session *session, const char *spec, const char *message) {
    char *name = xprintf("%.*s", (int)strcspn(spec, ":"), spec);
    struct nearest nearest = {.word = name};
    for (uint64_t i = 0; i < session->survey->backend_count && !strpbrk(name, "/."); i++) {
        nearest_offer(&nearest, session->survey->backends[i]);
    }
    complain("%s%s%s", message, *nearest.best ? "; " : "",
             nearest_advice(&nearest, "", *nearest.best ? "see `cipherbed list`" : ""));
    free(name);
}

static bool open_backend(struct session *session, const char *spec) {
    struct worker *worker = worker_new(&session->launch, spec);
    cb_status status;
    cb_error error = {0};
    const enum worker_outcome outcome = worker_open(worker, &status, &error);
    if (outcome == WORKER_OK && status == CB_OK) {
        session->workers[session->worker_count++] = worker;
        results_add_backend(session->results, spec, worker_info(worker));
        return true;
    }
    worker_free(worker);
    if (workers_trouble()) {
        return refuse(session); /* session_close says why */
    }
    results_add_unavailable(session->results, spec, &error);

    if (outcome != WORKER_OK) {
        complain("%s failed to open: %s", spec, error.message);
        session_note(session, EXIT_BACKEND_FAILED);
    } else if (!session->given.backend) {
        if (!session->lists_unavailable) {
            complain("leaving out %s: %s", spec, error.message);
        }
    } else if (status == CB_NOT_FOUND) {
        complain_of_name(session, spec, error.message);
        return refuse(session);
    } else if (status == CB_BAD_ARGUMENT) {
        complain("%s: %s", spec, error.message);
        return refuse(session);
    } else if (session->lists_unavailable) {
        session_note(session, EXIT_BAD_INPUT);
    } else if (status == CB_REJECTED) { /* the user's source is at fault, so the others go on */
        complain("cannot load %s: %s%s%s", spec, error.message, *error.fix ? ". Fix: " : "",
                 error.fix);
        session_note(session, EXIT_BAD_INPUT);
    } else {
        complain("%s is unavailable: %s%s%s", spec, error.message, *error.fix ? ". Fix: " : "",
                 error.fix);
        return refuse(session);
    }
    return true;
}

static bool is_repeat(const struct words *specs, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (strcmp(specs->items[i], specs->items[index]) == 0) {
            return true;
        }
    }
    return false;
}

static bool spares_files(struct session *session, const struct words *specs) {
    struct file_uses *files = &session->files;
    const char *json = session->given.json, *junit = session->given.junit;
    file_uses_add(files, (struct file_use){FILE_WRITTEN, json, "--json", REPLACES_TEXT});
    file_uses_add(files, (struct file_use){FILE_WRITTEN, junit, "--junit", REPLACES_TEXT});
    if (session->tables == stdout) {
        file_uses_add(files,
                      (struct file_use){FILE_WRITTEN, "-", "standard output", REPLACES_TEXT});
    }
    for (size_t i = 0; i < session->via.command.count; i++) {
        const char *word = session->via.command.items[i];
        if (access(word, F_OK) == 0) {
            file_uses_add(files, (struct file_use){.path = word});
        }
    }
    for (size_t i = 0; i < specs->count; i++) {
        if (!is_repeat(specs, i)) {
            file_uses_add_backend(files, &session->arena, specs->items[i]);
        }
    }
    cb_error error;
    const bool safe = file_uses_are_safe(files, &error);
    if (!safe) {
        complain("%s", error.message);
    }
    return safe;
}

bool session_open(struct session *session) {
    struct words specs = {0};
    if ((session->given.backend &&
         !split_list(&session->arena, "backend", session->given.backend, &specs)) ||
        !spares_files(session, &specs)) {
        return refuse(session);
    }
    cb_error error;
    session->surveyor = worker_new(&session->launch, NULL);
    if (worker_survey(session->surveyor, &session->survey, &error) != WORKER_OK) {
        complain("no worker%s%s: %s", session->via.program ? " through " : "",
                 session->via.program ? session->via.program : "", error.message);
        return refuse(session);
    }
    worker_stop(session->surveyor);
    session->launch.stops_on_trouble = true;
    if (!session->given.backend) {
        specs = (struct words){session->survey->backends, session->survey->backend_count};
    }

    session->results = results_new(session->survey, session->via.program);
    session->workers = arena_alloc(&session->arena, specs.count, sizeof(struct worker *));
    for (size_t i = 0; i < specs.count; i++) {
        if (!is_repeat(&specs, i) && !open_backend(session, specs.items[i])) {
            json_decref(session->results);
            session->results = NULL;
            return false;
        }
    }
    return true;
}

int session_close(struct session *session, int status) {
    session_note(session, status);
    cb_error error;
    if (workers_trouble()) {
        session_note(session, complain("cannot go on: %s", workers_trouble()));
    }
    if (session->results && workers_interrupted()) {
        json_put(session->results, "interrupted", json_true());
    }
    if (session->results && session->given.json &&
        !results_write(session->results, session->given.json, &error)) {
        session_note(session, complain("%s", error.message));
    }
    if (session->results && session->given.junit &&
        !junit_write(session->given.junit, session->results, &error)) {
        session_note(session, complain("%s", error.message));
    }
    for (size_t i = 0; i < session->worker_count; i++) {
        worker_free(session->workers[i]);
    }
    worker_free(session->surveyor);
    json_decref(session->results);
    free(session->files.items);
    arena_free(&session->arena);
    if (interrupting_signal) {
        complain("interrupted; the results are of what ran until then");
        (void)raise(interrupting_signal);
    }
    return session->status;
}
