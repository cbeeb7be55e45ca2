#include "harness/worker/server/core_clock.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/util/time.h"

#define STEPS_PER_ROUND 128 /* as in each .rept below */
#define ROUNDS 512
#define ATTEMPTS 3
#define NOP_ROUNDS 2048
#define STEADY_WIDTH 0.975 /* the lesser of before and after, over the greater */

/* Each add waits for the last, so the chain takes one cycle an add. The addend is a register,
 * because recent Intel cores fold chains of add-immediate. */
static void run_add_chain(unsigned rounds) {
    unsigned long sum = 0;
    const unsigned long addend = (unsigned long)&rounds;
    while (rounds-- > 0) {
#if defined(__x86_64__) || defined(__i386__)
#define ADD "add %1, %0"
#else
#define ADD "add %0, %0, %1" /* Arm, PowerPC and RISC-V agree */
#endif
        __asm__ __volatile__(".rept 128\n" ADD "\n.endr" : "+&r"(sum) : "r"(addend) : "cc");
    }
}

/* An interruption only ever lengthens an attempt, so the shortest is the true one. */
static uint64_t shortest_chain_ns(unsigned rounds) {
    uint64_t shortest = UINT64_MAX;
    for (int i = 0; i < ATTEMPTS; i++) {
        const uint64_t start = now_ns();
        run_add_chain(rounds);
        const uint64_t elapsed = now_ns() - start;
        shortest = elapsed < shortest ? elapsed : shortest;
    }
    return shortest;
}

/* Lengthens the chain until a coarse timer can see it; 0 if it never does. */
static double calibrate(void) {
    const uint64_t timer_ns = shortest_chain_ns(0);
    for (unsigned rounds = ROUNDS; rounds <= ROUNDS << 14; rounds *= 2) {
        const uint64_t chain_ns = shortest_chain_ns(rounds);
        if (chain_ns > timer_ns + 2000) {
            return (double)rounds * STEPS_PER_ROUND * NS_PER_SECOND / (double)(chain_ns - timer_ns);
        }
    }
    return 0;
}

static double issue_width(double hz) {
    const uint64_t start = now_ns();
    for (unsigned i = 0; i < NOP_ROUNDS; i++) {
        __asm__ __volatile__(".rept 128\nnop\n.endr");
    }
    const double cycles = (double)(now_ns() - start) * hz / NS_PER_SECOND;
    return cycles > 0 ? (double)NOP_ROUNDS * STEPS_PER_ROUND / cycles : 0;
}

double core_issue_width(void) {
    return issue_width(calibrate());
}

/* Below this the core is shared, even if it is never seen whole. Zen 3 and its successors issue at
 * least six no-ops a cycle, and other cores with AVX2, Xeon Phi apart, at least four. */
static double least_whole_width(void) {
#if defined(__x86_64__)
    const bool since_zen3 = __builtin_cpu_is("amd") && __builtin_cpu_supports("vpclmulqdq");
    return 0.9 * (since_zen3 ? 6 : __builtin_cpu_supports("avx2") ? 4 : 0);
#else
    return 0;
#endif
}

static uint64_t preemptions(const struct core_clock_span *span) {
    struct rusage usage;
    return getrusage(span->one_core ? RUSAGE_SELF : RUSAGE_THREAD, &usage) == 0
               ? (uint64_t)usage.ru_nivcsw
               : 0;
}

/* How long this thread has been ready to run without a CPU; 0 if the kernel does not say. */
static uint64_t queued_ns(void) {
    char line[96] = "", *second = line;
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (file) {
        if (fgets(line, sizeof line, file)) {
            (void)strtoull(line, &second, 10);
        }
        (void)fclose(file);
    }
    return strtoull(second, NULL, 10);
}

/* A running total. Threads on one core queue behind each other, so there the loss is the time in
 * which none of them ran. */
static uint64_t lost_ns(const struct core_clock_span *span) {
    struct timespec used;
    if (!span->one_core || clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) != 0) {
        return queued_ns();
    }
    return now_ns() - (uint64_t)used.tv_sec * NS_PER_SECOND - (uint64_t)used.tv_nsec;
}

static int open_counter(bool with_kernel) {
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_HW_CPU_CYCLES,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                    .exclude_kernel = !with_kernel,
                                    .exclude_hv = !with_kernel};
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Most systems let only a privileged user count in the kernel (perf_event_paranoid is 2). */
static bool counts_kernel;

/* This thread's cycles, and the time for which the counter was on, in the kernel too. */
static bool read_counter(uint64_t *cycles, uint64_t *counted_ns) {
    static bool tried;
    static int counter = -1;
    if (!tried) {
        tried = true;
        counter = open_counter(true);
        counts_kernel = counter >= 0;
        counter = counts_kernel ? counter : open_counter(false);
    }
    uint64_t values[2] = {0, 0};
    const bool works =
        counter >= 0 && read(counter, values, sizeof values) == (ssize_t)sizeof values;
    *cycles = values[0];
    *counted_ns = values[1];
    return works && values[0] > 0;
}

const char *core_clock_source(void) {
    uint64_t cycles, counted_ns;
    (void)read_counter(&cycles, &counted_ns);
    run_add_chain(ROUNDS);
    if (!read_counter(&cycles, &counted_ns)) {
        return "wall time and a core clock calibrated around each slice (no hardware counters)";
    }
    return counts_kernel ? "hardware cycle counter (a calibrated core clock while a backend waits)"
                         : "hardware cycle counter (a calibrated core clock while a backend waits "
                           "or is in the kernel)";
}

/* Time in which the counter missed cycles must not be free. It stops while the thread sleeps, which
 * `running_ns` shows. If it leaves out the kernel, `running_ns` goes on there, and only a rate
 * below the calibrated clock shows that. A counter that sees everything may rightly be lower, since
 * wide vector code slows some CPUs. */
double core_clock_choose(double calibrated_hz, double wall_ns, const struct counted *counted) {
    if (counted->running_ns <= 0.95 * wall_ns) {
        return calibrated_hz;
    }
    const double hz = counted->cycles * NS_PER_SECOND / counted->running_ns;
    return hz > (counted->with_kernel ? 0.8 : 0.99) * calibrated_hz ? hz : calibrated_hz;
}

void core_clock_begin(struct core_clock_span *span, bool one_core) {
    span->one_core = one_core;
    span->calibrated_hz = calibrate();
    span->issue_width = issue_width(span->calibrated_hz);
    span->preemptions = preemptions(span);
    span->lost_ns = lost_ns(span);
    (void)read_counter(&span->counted_cycles, &span->counted_ns);
    span->wall_ns = now_ns();
}

double core_clock_end(struct core_clock_span *span) {
    const double wall_ns = (double)(now_ns() - span->wall_ns);
    uint64_t cycles, counted_ns;
    const bool counted = read_counter(&cycles, &counted_ns);
    /* A wait for a device loses time too, but is no preemption. */
    const bool displaced = preemptions(span) != span->preemptions &&
                           (double)(int64_t)(lost_ns(span) - span->lost_ns) > 0.02 * wall_ns;
    const double hz_after = calibrate(), before = span->issue_width, after = issue_width(hz_after);
    const double lesser = MIN(before, after), greater = MAX(before, after);
    const bool whole = lesser >= STEADY_WIDTH * greater && lesser >= least_whole_width();
    span->issue_width = whole && !displaced ? lesser : 0;
    const double calibrated_hz = (span->calibrated_hz + hz_after) / 2;
    const struct counted during = {(double)(cycles - span->counted_cycles),
                                   (double)(counted_ns - span->counted_ns), counts_kernel};
    return counted ? core_clock_choose(calibrated_hz, wall_ns, &during) : calibrated_hz;
}
