/* Each takes its own name as argv[0], and returns the exit status. */
#ifndef HARNESS_CLI_COMMANDS_H
#define HARNESS_CLI_COMMANDS_H

int list_command(int argc, char **argv);
int run_command(int argc, char **argv);
int check_command(int argc, char **argv);
int cross_command(int argc, char **argv);
int answer_command(int argc, char **argv);
int bench_command(int argc, char **argv);

#endif
