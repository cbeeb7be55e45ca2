#include "harness/util/memory.h"

#include <search.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARENA_BLOCK_BYTES ((size_t)64 << 10)

struct arena_block {
    struct arena_block *next;
    size_t used, capacity;
    alignas(max_align_t) unsigned char bytes[];
};

_Noreturn void out_of_memory(void) {
    (void)fputs("cipherbed: out of memory\n", stderr);
    exit(2);
}

static size_t product(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        out_of_memory();
    }
    return bytes ? bytes : 1;
}

static void *checked(void *block) {
    if (!block) {
        out_of_memory();
    }
    return block;
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(1, product(count, size)));
}

void *xrealloc(void *block, size_t count, size_t size) {
    return checked(realloc(block, product(count, size)));
}

char *xstrdup(const char *text) {
    return checked(strdup(text));
}

__attribute__((format(printf, 1, 0))) static char *format_text(const char *format,
                                                               va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        out_of_memory();
    }
    return text;
}

char *xprintf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    return text;
}

void *grow(void *items, size_t count, size_t size) {
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0) {
        items = xrealloc(items, count ? 2 * count : 1, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    const size_t alignment = alignof(max_align_t);
    const size_t bytes = (product(count, size) + alignment - 1) & ~(alignment - 1);
    struct arena_block *block = arena->blocks;
    if (!block || bytes > block->capacity - block->used) {
        /* A large request gets a block to itself, behind the one that is being filled. */
        const int large = bytes > ARENA_BLOCK_BYTES / 4;
        struct arena_block **link = large && block ? &block->next : &arena->blocks;
        const size_t capacity = large ? bytes : ARENA_BLOCK_BYTES;
        block = xcalloc(1, sizeof *block + capacity);
        block->capacity = capacity;
        block->next = *link;
        *link = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *arena_copy(struct arena *arena, const void *data, size_t len) {
    void *copy = arena_alloc(arena, len + 1, 1);
    return len ? memcpy(copy, data, len) : copy;
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    char *copy = arena_copy(arena, text, strlen(text));
    free(text);
    return copy;
}

void arena_free(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

static void keep_item(void *item) {
    (void)item;
}

void tree_free(void *root) {
    tdestroy(root, keep_item);
}
