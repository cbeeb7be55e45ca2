/* What every command that uses backends does first and last: it reads the common options, starts a
 * worker for each backend, and writes the result files. */
#ifndef HARNESS_CLI_SESSION_H
#define HARNESS_CLI_SESSION_H

#include "harness/cli/op_filter.h"
#include "harness/ops/families.h"
#include "harness/util/file_uses.h"
#include "harness/util/terminal.h"

/* Each takes its own name as argv[0], and returns the exit status. */
typedef int command_main(int argc, char **argv);
command_main list_command, run_command, check_command, cross_command, answer_command, bench_command,
    leak_command;

struct via {
    struct words command; /* ends with the worker's path */
    const char *program;  /* the first word of --via without its folder, or NULL */
    bool is_emulator;
};

/* `text` is cut into words as a shell would, with quotes and backslashes but no expansion. It and
 * `worker_path` may be NULL. Complains on failure. */
bool via_parse(struct arena *arena, const char *text, const char *worker_path, struct via *via);

/* `format` is "raw", "hex", or NULL to tell by the contents and by `len`, the length that the key
 * must have or 0 for any. It fails where that leaves a doubt. */
bool secret_file_read(struct command_job *job, const char *format, uint64_t len, cb_error *error);

/* Zeroed at first. */
struct session {
    struct arena arena;
    struct {
        const char *backend, *op, *json, *junit, *via, *worker, *timeout;
    } given;
    bool lists_unavailable; /* set by a command that shows a named backend's reason itself */
    bool never_times_out;   /* unless --timeout is given */
    struct file_uses files; /* the command adds its own inputs and outputs before session_open */

    struct op_filter ops;
    struct via via;
    struct launch launch;
    const struct survey *survey;
    struct worker **workers; /* of the backends that opened */
    size_t worker_count;
    json_t *results; /* see formats/results.h */
    FILE *tables;    /* standard output, unless a result file is going there */
    int status;      /* the worst exit status so far */
    struct worker *surveyor;
};

/* Rows for a command's table of options. */
/* clang-format off */
#define SELECTION_OPTIONS(session) \
    {"backend", "B,...", "names or paths, each with any :key=value (default: all)", \
     &(session).given.backend, true}, \
    {"op", "OP,...", "names or globs, such as '*-128-*'", &(session).given.op, true}
#define JSON_OPTION(session) \
    {"json", "FILE", "write a result file; - is standard output", &(session).given.json, false}
#define JUNIT_OPTION(session) \
    {"junit", "FILE", "write JUnit XML; - is standard output", &(session).given.junit, false}
#define WORKER_OPTIONS(session) \
    {"via", "COMMAND", "start workers through this, such as 'ssh box'", \
     &(session).given.via, false}, \
    {"worker", "PATH", "the worker program, if not the one beside cipherbed", \
     &(session).given.worker, false}, \
    {"timeout", "S", "seconds after which a silent worker has hung", \
     &(session).given.timeout, false}
/* clang-format on */

/* Reads `given` and tests that the outputs can be written; starts nothing. */
bool session_prepare(struct session *session);

/* Tests that the outputs would destroy nothing. Then opens the named backends, or all that are
 * available. One that crashes here is reported and left out. Like session_prepare, it has
 * complained and set `status` if it returns false. */
bool session_open(struct session *session);

/* From now on Ctrl-C or SIGTERM only stops the workers: see workers_interrupted. session_close
 * writes the results so far, and then ends the program by that signal. */
void session_survive_interrupt(void);

/* Keeps the worse of `status` and the session's. Any failure is worse than being incomplete. */
void session_note(struct session *session, int status);

/* Writes the result files, if the session was opened, and frees everything. Returns the worse of
 * `status` and the session's. */
int session_close(struct session *session, int status);

#endif
