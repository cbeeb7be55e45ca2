/* The memory that a key lends to IPP. */
#include "adapter.h"

#include <stdalign.h>
#include <stdlib.h>

#define CACHE_LINE 64

struct ipp_block {
    struct ipp_block *next;
    size_t bytes;
    alignas(CACHE_LINE) uint8_t data[];
};

void *ipp_allocate(ipp_key *key, int size) {
    const size_t lines = ((size_t)size + CACHE_LINE - 1) / CACHE_LINE;
    const size_t bytes = sizeof(struct ipp_block) + lines * CACHE_LINE;
    struct ipp_block *block = aligned_alloc(CACHE_LINE, bytes);
    if (!block) {
        return NULL;
    }
    memset(block, 0, bytes);
    block->next = key->blocks;
    block->bytes = bytes;
    key->blocks = block;
    return block->data;
}

void ipp_release_key(const row_call *call, void *prepared) {
    (void)call;
    ipp_key *key = prepared;
    while (key->blocks) {
        struct ipp_block *block = key->blocks;
        key->blocks = block->next;
        cb_wipe(block, block->bytes);
        free(block);
    }
}
