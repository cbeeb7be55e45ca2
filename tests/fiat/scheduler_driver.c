/* The scheduler, on a clock that the test sets: `fiat-scheduler B TIMEOUT`, and lines of
 *
 *     a MODULUS EXPONENT NOW   a request arrives; they are numbered from 0
 *     t NOW                    prints the numbers of a group, or of a single that is due, or none
 *     q                        drops all that wait */
#include "backends/fiat/scheduler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MODULI = 4 };

static struct fiat_queues queues[MODULI];

static void report(struct fiat_request *const requests[], size_t count) {
    for (size_t i = 0; i < count; i++) {
        printf("%" PRIu64 " ", requests[i]->serial);
        free(requests[i]);
    }
    putchar('\n');
}

static void take(struct fiat_scheduler *scheduler, uint64_t now) {
    struct fiat_request *taken[FIAT_MAX_GROUP];
    if (fiat_take_group(scheduler, taken)) {
        report(taken, scheduler->group_size);
    } else if (fiat_single_is_due(scheduler, now)) {
        taken[0] = fiat_next_single(scheduler);
        fiat_take_single(scheduler);
        report(taken, 1);
    } else {
        report(taken, 0);
    }
}

static void drop_all(struct fiat_scheduler *scheduler) {
    for (struct fiat_request *next; (next = fiat_next_single(scheduler)); free(next)) {
        fiat_take_single(scheduler);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) {
        return EXIT_FAILURE;
    }
    struct fiat_scheduler scheduler = {.group_size = strtoul(argv[1], NULL, 10),
                                       .timeout = strtoull(argv[2], NULL, 10)};
    for (char line[80]; fgets(line, sizeof line, stdin);) {
        char *rest = line + 1;
        if (*line == 'a') {
            struct fiat_request *request = calloc(1, sizeof *request);
            if (!request) {
                abort();
            }
            request->queues = &queues[strtoul(rest, &rest, 10) % MODULI];
            request->exponent = (unsigned)strtoul(rest, &rest, 10);
            fiat_schedule(&scheduler, request, strtoull(rest, NULL, 10));
        } else if (*line == 't') {
            take(&scheduler, strtoull(rest, NULL, 10));
        } else {
            drop_all(&scheduler);
        }
    }
    drop_all(&scheduler);
    return EXIT_SUCCESS;
}
