/* Allocation for the programs, which exit with status 2 when memory runs out. The library never
 * uses these. */
#ifndef HARNESS_UTIL_MEMORY_H
#define HARNESS_UTIL_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xprintf(const char *format, ...);

/* Makes room for item number `count` of an array that only this function has sized, and zeroes that
 * item: `items = grow(items, count, sizeof *items); items[count++] = ...`. */
__attribute__((returns_nonnull)) void *grow(void *items, size_t count, size_t size);

/* Many allocations that are freed together. A zeroed arena is empty. */
struct arena {
    struct arena_block *blocks;
};

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);

/* The copy is followed by a zero byte, so it serves for text too. */
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *data,
                                                  size_t len);
__attribute__((returns_nonnull, format(printf, 2, 3))) char *arena_printf(struct arena *arena,
                                                                          const char *format, ...);

/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

/* Frees a tree of tsearch, but not its items. */
void tree_free(void *root);

_Noreturn void out_of_memory(void);

#endif
