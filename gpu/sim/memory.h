/* The device's address space.
 *
 * The top bits of an address name its device and its region, whose number is never reused. So a
 * stray or stale pointer cannot land in another allocation. */
#ifndef GPU_SIM_MEMORY_H
#define GPU_SIM_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    REGION_SHIFT = 34,
    DEVICE_SHIFT = 56,
    SHARED_REGION = 1,
    LOCAL_REGION,
    PARAMETER_REGION,
    FIRST_ALLOCATED_REGION,
    POISON = 0xcd, /* what the host sees of memory that nothing wrote */
};
#define MAX_REGION_BYTES (UINT64_C(1) << (REGION_SHIFT - 1))
#define WINDOW(region) ((uint64_t)(region) << REGION_SHIFT)
/* Aligned no better than cuMemAlloc promises, and just below 2^32 to expose 32-bit pointer sums. */
#define REGION_START UINT64_C(0xffffff00)

struct region {
    uint8_t *data;    /* NULL once freed */
    uint8_t *written; /* 1 for each byte that has been */
    uint64_t size;
    bool constant, in_module;
};

struct memory {
    struct region *regions;
    size_t count;
    uint64_t base; /* the device's number, at DEVICE_SHIFT */
    uint64_t capacity, used;
};

/* Gives the address, or 0 if there is no room. */
uint64_t memory_allocate(struct memory *memory, uint64_t size);
void memory_free(struct memory *memory, struct region *region);
void memory_free_all(struct memory *memory);

/* The region that an address is in or near, freed or not, or NULL. */
static inline struct region *memory_region(const struct memory *memory, uint64_t address) {
    uint64_t index = ((address - memory->base) >> REGION_SHIFT) - FIRST_ALLOCATED_REGION;
    return index < memory->count ? &memory->regions[index] : NULL;
}

static inline uint64_t region_offset(uint64_t address) {
    return (address & (WINDOW(1) - 1)) - REGION_START;
}

static inline bool region_holds(const struct region *region, uint64_t offset, uint64_t size) {
    return region->data && offset <= region->size && size <= region->size - offset;
}

/* Says what is wrong with a range that no region holds. */
void memory_explain(const struct memory *memory, uint64_t address, char *text, size_t capacity);

#endif
