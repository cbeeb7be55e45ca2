/* A Python interpreter in a child process, running cipherbed/host.py on the user's file. */
#ifndef BACKENDS_PYTHON_INTERPRETER_H
#define BACKENDS_PYTHON_INTERPRETER_H

#include <cipherbed/backend.h>
#include <sys/types.h>

struct interpreter {
    FILE *requests, *replies;
    pid_t pid;   /* 0 once it has ended */
    pid_t owner; /* the process that started it */
    int socket;
    int lifeline; /* the interpreter is killed when this closes, however we end */
    int ending;   /* from waitpid */
};

/* `program` may be NULL, for the user's usual one. Call interpreter_free even if this fails. */
cb_status interpreter_start(struct interpreter *interpreter, const char *program, const char *file,
                            cb_error *error);

/* Waits for it to end, which it must soon do, and says how it did. */
cb_status interpreter_lost(struct interpreter *interpreter, const char *when, cb_error *error);

void interpreter_free(struct interpreter *interpreter);

#endif
