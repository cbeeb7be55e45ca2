#include "harness/worker/server/fence.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/worker/server/notice.h"

#define CANARY 0xc9
#define CANARY_BYTES 128

/* Usable pages, with a guard page on either side. */
struct plot {
    uint8_t *pages;
    size_t size;
    const char *name;
    const uint8_t *buffer;
    uint64_t len;
};

struct plots {
    struct plot *items;
    size_t mapped, used;
};

/* Mapping is slow, so plots of one page are kept from batch to batch. */
static struct plots small, large;
static size_t page;
static struct sigaction earlier_handler;

static void name_the_fault(const struct plots *plots, uintptr_t address) {
    for (const struct plot *plot = plots->items; plot < plots->items + plots->used; plot++) {
        if (address - ((uintptr_t)plot->pages - page) < plot->size + 2 * page) {
            char words[160];
            (void)snprintf(words, sizeof words,
                           "the backend touched byte %" PRIdPTR " of %s, which has %" PRIu64
                           " bytes",
                           (intptr_t)(address - (uintptr_t)plot->buffer), plot->name, plot->len);
            notice_send(MESSAGE_LAST_WORDS, words);
            _exit(1);
        }
    }
}

/* Any other fault happens again on return, and goes to whoever handled faults before. */
static void on_fault(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    if (small.used > 0) {
        name_the_fault(&small, (uintptr_t)info->si_addr);
    }
    if (large.used > 0) {
        name_the_fault(&large, (uintptr_t)info->si_addr);
    }
    sigaction(signal_number, &earlier_handler, NULL);
    if (info->si_code <= 0) { /* sent, not caused */
        (void)raise(signal_number);
    }
}

static struct plot map_plot(size_t size) {
    uint8_t *all = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + page, size, PROT_READ | PROT_WRITE) != 0) {
        notice_send(MESSAGE_OWN_TROUBLE, "the worker ran out of memory");
        _exit(2);
    }
    if (size > page) { /* faulting in a vast message can take longer than hashing it */
        (void)madvise(all + page, size, MADV_HUGEPAGE);
    }
    return (struct plot){.pages = all + page, .size = size};
}

static size_t canary_before(const uint8_t *buffer) {
    const size_t gap = (uintptr_t)buffer % page;
    return gap < CANARY_BYTES ? gap : CANARY_BYTES;
}

static size_t canary_after(const uint8_t *end) {
    const size_t gap = -(uintptr_t)end % page;
    return gap < CANARY_BYTES ? gap : CANARY_BYTES;
}

uint8_t *fence_alloc(const char *name, uint64_t len, struct alignment alignment) {
    if (!page) {
        page = (size_t)sysconf(_SC_PAGESIZE);
        const struct sigaction handler = {.sa_sigaction = on_fault,
                                          .sa_flags = SA_SIGINFO | SA_ONSTACK};
        sigaction(SIGSEGV, &handler, &earlier_handler);
    }
    const size_t needed = len + alignment.offset;
    struct plots *plots = needed <= page ? &small : &large;
    if (plots->used == plots->mapped) {
        plots->items = grow(plots->items, plots->mapped, sizeof *plots->items);
        plots->items[plots->mapped++] = map_plot(needed ? (needed + page - 1) / page * page : page);
    }
    struct plot *plot = &plots->items[plots->used++];
    uint8_t *buffer = plot->pages + (alignment.from_start ? alignment.offset : plot->size - len);
    *plot = (struct plot){plot->pages, plot->size, name, buffer, len};
    memset(buffer - canary_before(buffer), CANARY, canary_before(buffer));
    memset(buffer + len, CANARY, canary_after(buffer + len));
    return buffer;
}

const char *fence_breach(struct arena *arena, const char *name, const uint8_t *buffer,
                         uint64_t len) {
    const int64_t end = (int64_t)(len + canary_after(buffer + len));
    for (int64_t at = -(int64_t)canary_before(buffer); at < end; at++) {
        at = at == 0 ? (int64_t)len : at;
        if (at < end && buffer[at] != CANARY) {
            return arena_printf(
                arena, "the backend wrote to byte %" PRId64 " of %s, which has %" PRIu64 " bytes",
                at, name, len);
        }
    }
    return NULL;
}

void fence_free_all(void) {
    for (size_t i = 0; i < large.mapped; i++) {
        munmap(large.items[i].pages - page, large.items[i].size + 2 * page);
    }
    free(large.items);
    large = (struct plots){0};
    small.used = 0;
}
