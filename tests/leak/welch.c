/* Reads lines of "CLASS NANOSECONDS". At each class 2 it prints, for the classes 0 and 1 so far,
 * every crop's t and standard error, and starts again. */
#include "harness/leak/welch.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
    struct times times[2] = {0};
    for (char line[64], *rest; fgets(line, sizeof line, stdin);) {
        const unsigned long class = strtoul(line, &rest, 10);
        if (class < 2) {
            times_add(&times[class], strtoull(rest, NULL, 10));
            continue;
        }
        times_sort(&times[0]);
        times_sort(&times[1]);
        for (size_t crop = 0; crop < CROPS; crop++) {
            const struct comparison c = compare_times(&times[0], &times[1], crop);
            printf("%.9g %.9g%c", c.t, c.error, crop + 1 < CROPS ? ' ' : '\n');
        }
        for (size_t i = 0; i < 2; i++) {
            free(times[i].ns);
            times[i] = (struct times){0};
        }
    }
    return 0;
}
