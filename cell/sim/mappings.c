/* The effective address space that DMA sees. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cell/sim/mfc.h"

/* How many mappings begin at or below `address`. */
static size_t count_up_to(const spusim *machine, uint64_t address) {
    size_t low = 0, high = machine->mapping_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (machine->mappings[middle].address <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const struct mapping *spusim_find_mapping(const spusim *machine, uint64_t address, size_t len) {
    size_t count = count_up_to(machine, address);
    if (!count) {
        return NULL;
    }
    const struct mapping *mapping = &machine->mappings[count - 1];
    uint64_t offset = address - mapping->address;
    return offset < mapping->len && len <= mapping->len - offset ? mapping : NULL;
}

static bool add_mapping(spusim *machine, struct mapping mapping) {
    uint64_t last = mapping.address + mapping.len - 1;
    size_t at = count_up_to(machine, mapping.address);
    if (!mapping.len || last < mapping.address || count_up_to(machine, last) != at ||
        spusim_find_mapping(machine, mapping.address, 1)) {
        return spusim_fail(machine,
                           "the %zu bytes at 0x%" PRIx64
                           " are empty, wrap round or overlap another mapping",
                           mapping.len, mapping.address);
    }
    if (machine->mapping_count == machine->mapping_room) {
        size_t room = 2 * machine->mapping_room + 16;
        struct mapping *grown = realloc(machine->mappings, room * sizeof *grown);
        if (!grown) {
            return spusim_fail(machine, "out of memory");
        }
        machine->mappings = grown;
        machine->mapping_room = room;
    }
    memmove(machine->mappings + at + 1, machine->mappings + at,
            (machine->mapping_count++ - at) * sizeof mapping);
    machine->mappings[at] = mapping;
    return true;
}

bool spusim_map(spusim *machine, uint64_t address, void *data, size_t len) {
    return add_mapping(machine, (struct mapping){address, len, data, data});
}

bool spusim_map_read_only(spusim *machine, uint64_t address, const void *data, size_t len) {
    return add_mapping(machine, (struct mapping){address, len, data, NULL});
}

void spusim_unmap(spusim *machine, uint64_t address) {
    size_t after = count_up_to(machine, address);
    if (after && machine->mappings[after - 1].address == address) {
        memmove(machine->mappings + after - 1, machine->mappings + after,
                (machine->mapping_count-- - after) * sizeof *machine->mappings);
    }
}

void spusim_unmap_all(spusim *machine) {
    machine->mapping_count = 0;
}
