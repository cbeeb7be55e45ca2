#include <cipherbed/cipherbed.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/cli/commands.h"
#include "harness/util/arguments.h"
#include "harness/util/file.h"
#include "harness/util/terminal.h"

/* Runs libexec/cipherbed/NAME, for a command that is a program of its own. */
static int external_command(int argc, char **argv) {
    (void)argc;
    char *relative = xprintf("libexec/cipherbed/%s", argv[0]);
    char *path = installed_path(relative);
    argv[0] = path;
    (void)signal(SIGPIPE, SIG_DFL);
    execv(path, argv);
    complain("cannot start %s: %s", path, strerror(errno));
    free(path);
    free(relative);
    return EXIT_BAD_INPUT;
}

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"list", "show the backends, their options and their operations", list_command},
    {"check", "run test vectors on backends", check_command},
    {"cross", "compare backends with the reference on batches built to break them", cross_command},
    {"answer", "write the response to an ACVP prompt or a CAVP request", answer_command},
    {"run", "run one operation from standard input to standard output", run_command},
    {"bench", "measure cycles/byte and ops/s", bench_command},
    {"tune", "find the offloading thresholds for hybrid", external_command},
    {"proxy", "serve TLS in front of a plain server, on a backend", external_command},
    {"report", "turn result files into HTML, Markdown or CSV", external_command},
    {"compare", "tell real changes between two result files from noise", external_command},
    {"certs", "make keys and certificates that share a modulus, for batch RSA", external_command},
    {"keyserver", "batch the RSA private operations of many processes", external_command},
    {"study", "rerun a paper's experiments, and write a page and the data", external_command},
};

static void print_help(FILE *stream) {
    (void)fputs("cipherbed checks and compares implementations of SSL's cryptography.\n\n"
                "Usage: cipherbed COMMAND [OPTIONS]\n\nCommands:\n",
                stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        (void)fprintf(stream, "  %-10s %s\n", commands[i].name, commands[i].summary);
    }
    (void)fputs("\nEach has its own --help. The exit status is 0 if all is well, 1 if a backend\n"
                "was wrong, crashed or hung, 2 for bad usage or input, and 3 if part was left "
                "out.\n\nExample:\n"
                "  cipherbed bench --op aes-128-gcm-enc --size 16K --batch 16\n",
                stream);
}

static int dispatch(int argc, char **argv) {
    static char help_option[] = "--help";
    const bool asks_for_help = strcmp(argv[0], "help") == 0 || strcmp(argv[0], "--help") == 0 ||
                               strcmp(argv[0], "-h") == 0;
    if (asks_for_help && argc == 1) {
        print_help(stdout);
        return EXIT_ALL_WELL;
    }
    if (asks_for_help) {
        argv[0] = argv[1];
        argv[1] = help_option;
    }
    if (strcmp(argv[0], "--version") == 0) {
        printf("cipherbed %s\n", cb_version());
        return EXIT_ALL_WELL;
    }
    struct nearest nearest = {.word = argv[0]};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i].name, argv[0]) == 0) {
            return commands[i].run(argc, argv);
        }
        nearest_offer(&nearest, commands[i].name);
    }
    return complain("unknown command '%s'; %s", argv[0],
                    nearest_advice(&nearest, "", "see `cipherbed --help`"));
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_INPUT;
    }
    (void)signal(SIGPIPE, SIG_IGN); /* a worker may die while we write to it */
    const int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 && errno != EPIPE) {
        return complain("cannot write standard output: %s", strerror(errno));
    }
    return status;
}
