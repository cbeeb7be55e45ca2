#include "gpu/sim/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t memory_allocate(struct memory *memory, uint64_t size) {
    size_t count = memory->count;
    uint64_t number = count + FIRST_ALLOCATED_REGION;
    if (!size || size > memory->capacity - memory->used || size > MAX_REGION_BYTES ||
        number >> (DEVICE_SHIFT - REGION_SHIFT)) {
        return 0;
    }
    if (!(count & (count - 1))) {
        struct region *grown = realloc(memory->regions, (count ? 2 * count : 1) * sizeof *grown);
        if (!grown) {
            return 0;
        }
        memory->regions = grown;
    }
    uint8_t *data = calloc(2, size);
    if (!data) {
        return 0;
    }
    memory->regions[memory->count++] =
        (struct region){.data = data, .written = data + size, .size = size};
    memory->used += size;
    return memory->base + WINDOW(number) + REGION_START;
}

void memory_free(struct memory *memory, struct region *region) {
    if (region->data) {
        free(region->data);
        region->data = region->written = NULL;
        memory->used -= region->size;
    }
}

void memory_free_all(struct memory *memory) {
    for (size_t i = 0; i < memory->count; i++) {
        memory_free(memory, &memory->regions[i]);
    }
}

void memory_explain(const struct memory *memory, uint64_t address, char *text, size_t capacity) {
    const struct region *region = memory_region(memory, address);
    if (!region) {
        snprintf(text, capacity, "out of bounds: 0x%" PRIx64 " is in no allocation", address);
    } else {
        snprintf(text, capacity, "%s: offset %" PRId64 " of an allocation of %" PRIu64 " bytes",
                 region->data ? "out of bounds" : "in freed memory",
                 (int64_t)region_offset(address), region->size);
    }
}
