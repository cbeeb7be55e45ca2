/* The worker protocol's encoding. One function describes each message and serves both directions,
 * so a reader cannot drift from its writer. Integers are 64-bit little-endian; bytes, text and
 * arrays follow their length. */
#ifndef HARNESS_WORKER_WIRE_H
#define HARNESS_WORKER_WIRE_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

#include "harness/util/memory.h"

/* A zeroed wire is empty, and writes. What is read from one lives until it is freed. */
struct wire {
    bool reading;
    bool malformed; /* from then on, everything reads as empty */
    uint8_t *data;
    size_t len, capacity, position;
    struct arena arena;
};

void wire_free(struct wire *wire);

void wire_u64(struct wire *wire, uint64_t *value);
void wire_u32(struct wire *wire, uint32_t *value);
void wire_status(struct wire *wire, cb_status *value);
void wire_bool(struct wire *wire, bool *value);
void wire_bytes(struct wire *wire, cb_bytes *bytes);
void wire_text(struct wire *wire, const char **text); /* NULL is written as empty */

/* Handles the count, and returns the items to handle next: `items` itself when writing, and zeroed
 * ones when reading. */
void *wire_array(struct wire *wire, const void *items, uint64_t *count, size_t item_size);

/* Whether a message was well formed and has been read to its end. */
bool wire_finished(const struct wire *wire);

#endif
