#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tls/load/load.h"

static const struct {
    const char *name;
    uint32_t type;
    uint64_t event;
} kinds[COUNTER_KINDS] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"l1_data_misses", PERF_TYPE_HW_CACHE,
     PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_OP_READ << 8 |
         PERF_COUNT_HW_CACHE_RESULT_MISS << 16},
    {"last_level_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
};

void counters_open(pid_t process, int fds[COUNTER_KINDS]) {
    for (int i = 0; i < COUNTER_KINDS; i++) {
        struct perf_event_attr event = {.size = sizeof event,
                                        .type = kinds[i].type,
                                        .config = kinds[i].event,
                                        .exclude_kernel = 1,
                                        .exclude_hv = 1,
                                        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                       PERF_FORMAT_TOTAL_TIME_RUNNING};
        fds[i] = process ? (int)syscall(SYS_perf_event_open, &event, process, -1, -1, 0) : -1;
    }
}

void counters_print(const int fds[COUNTER_KINDS]) {
    const char *separator = "";
    printf("{");
    for (int i = 0; i < COUNTER_KINDS; i++) {
        if (fds[i] < 0) {
            continue;
        }
        struct {
            uint64_t count, enabled, running;
        } got;
        /* The kernel may have shared one counter among several events, hence the scaling. */
        if (read(fds[i], &got, sizeof got) == sizeof got && got.running) {
            printf("%s\"%s\": %.0f", separator, kinds[i].name,
                   (double)got.count * (double)got.enabled / (double)got.running);
            separator = ", ";
        }
        (void)close(fds[i]);
    }
    printf("}");
}
