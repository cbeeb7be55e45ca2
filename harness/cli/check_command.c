#include <stdlib.h>
#include <string.h>

#include "harness/check/check.h"
#include "harness/cli/commands.h"
#include "harness/cli/session.h"
#include "harness/formats/results.h"
#include "harness/formats/vector_file.h"
#include "harness/util/file.h"

struct checking {
    struct session *session;
    struct vector_sources sources;
    struct candidate *candidates; /* one for each of the session's workers */
    struct tallies tallies;
};

static void find_sources(struct checking *checking, const struct words *paths) {
    cb_error error;
    if (paths->count == 0) {
        char *bundle = installed_path("share/cipherbed/vectors");
        if (!vector_sources_add(&checking->sources, bundle, &error)) {
            session_note(checking->session, complain("%s", error.message));
        }
        free(bundle);
    }
    for (size_t i = 0; i < paths->count; i++) {
        if (!vector_sources_add(&checking->sources, paths->items[i], &error)) {
            session_note(checking->session, complain("%s", error.message));
        }
    }
}

static void note_unread(struct session *session, const struct vector_source *source,
                        const char *message) {
    session_note(session, complain("%s", message));
    /* A result file holds no path. */
    const char *path = strstr(message, source->path);
    char *reason = path ? xprintf("%.*s%s%s", (int)(path - message), message, source->name,
                                  path + strlen(source->path))
                        : xstrdup("cannot be read");
    results_add(
        session->results, "unread",
        json_pack("{so so}", "source", json_text(source->name), "reason", json_text(reason)));
    free(reason);
}

static size_t select_cases(const struct op_filter *filter, const struct vector_set *set,
                           const struct vector_case **selected) {
    size_t count = 0;
    bool admitted = false;
    for (size_t i = 0; i < set->count; i++) {
        if (i == 0 || set->cases[i].op != set->cases[i - 1].op) {
            admitted = op_filter_admits(filter, set->cases[i].op);
        }
        if (admitted) {
            selected[count++] = &set->cases[i];
        }
    }
    check_sort(selected, count);
    return count;
}

static void check_source(struct checking *checking, size_t index) {
    struct session *session = checking->session;
    const struct vector_source *source = &checking->sources.items[index];
    struct vector_set set = {0};
    cb_error error;
    if (!vector_file_read(source, session->ops.ops, session->ops.op_count, &set, &error)) {
        note_unread(session, source, error.message);
        return;
    }
    const struct vector_case **cases = xcalloc(set.count, sizeof(const struct vector_case *));
    const size_t count = select_cases(&session->ops, &set, cases);
    for (size_t i = 0; i < session->worker_count; i++) {
        const double done = (double)index + (double)i / (double)session->worker_count;
        progress_show(done / (double)checking->sources.count, "%s on %s", source->name,
                      worker_spec(session->workers[i]));
        check_cases(&checking->candidates[i], source->name, cases, count, &checking->tallies);
    }
    free(cases);
    vector_set_free(&set);
}

static void report(struct checking *checking) {
    struct session *session = checking->session;
    const char **specs = arena_alloc(&session->arena, session->worker_count, sizeof *specs);
    for (size_t i = 0; i < session->worker_count; i++) {
        specs[i] = worker_spec(session->workers[i]);
    }
    if (checking->tallies.count > 0) {
        tallies_print(&checking->tallies, specs, session->worker_count, session->tables);
    }
    tallies_to_json(&checking->tallies, json_object_get(session->results, "checks"));

    const struct tally total = tallies_total(&checking->tallies, NULL);
    if (total.failed > 0) {
        session_note(session, EXIT_BACKEND_FAILED);
    } else if (total.passed == 0 && session->status == EXIT_ALL_WELL) {
        const char *cause = session->worker_count == 0 ? "no backend is available"
                            : total.skipped > 0        ? "every case was skipped"
                            : session->given.op        ? "no case is of the operations chosen"
                                                       : "the files hold no cases";
        session_note(session, complain("nothing was checked: %s", cause));
    }
}

static void check_all(struct session *session, const struct words *paths) {
    struct checking checking = {.session = session};
    find_sources(&checking, paths);
    if (checking.sources.count > 0 && session_open(session)) {
        checking.candidates =
            arena_alloc(&session->arena, session->worker_count, sizeof *checking.candidates);
        for (size_t i = 0; i < session->worker_count; i++) {
            checking.candidates[i].worker = session->workers[i];
        }
        for (size_t i = 0; i < checking.sources.count; i++) {
            check_source(&checking, i);
        }
        progress_clear();
        report(&checking);
    }
    tallies_free(&checking.tallies);
    vector_sources_free(&checking.sources);
}

int check_command(int argc, char **argv) {
    struct session session = {0};
    const struct option options[] = {SELECTION_OPTIONS(session), JSON_OPTION(session),
                                     JUNIT_OPTION(session), WORKER_OPTIONS(session)};
    const struct command_syntax syntax = {
        .usage = "check [OPTIONS] [FILE or DIR ...]",
        .description = "Runs test vectors on backends: NIST CAVP, PKCS#1 and .vec files, or by\n"
                       "default the bundled set. Skips are counted by reason.",
        .examples = "  cipherbed check\n"
                    "  cipherbed check --backend ./mine.so --op 'aes-*-gcm-*' lab/\n",
        .options = options,
        .option_count = COUNT_OF(options),
        .takes_operands = true};
    struct words paths = {0};
    int status = EXIT_ALL_WELL;
    if (parse_arguments(argc, argv, &syntax, &session.arena, &paths, &status) &&
        session_prepare(&session)) {
        check_all(&session, &paths);
    }
    return session_close(&session, status);
}
