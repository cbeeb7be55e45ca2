#include "harness/worker/wire.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

void wire_free(struct wire *wire) {
    if (wire->data) {
        explicit_bzero(wire->data, wire->len); /* it may have carried keys */
    }
    free(wire->data);
    arena_free(&wire->arena);
    *wire = (struct wire){0};
}

static void put(struct wire *wire, const void *data, size_t len) {
    if (len > wire->capacity - wire->len) {
        wire->capacity += wire->capacity / 2 + len + 256;
        wire->data = xrealloc(wire->data, wire->capacity, 1);
    }
    if (len) {
        memcpy(wire->data + wire->len, data, len);
        wire->len += len;
    }
}

static const uint8_t *take(struct wire *wire, uint64_t len) {
    wire->malformed |= len > wire->len - wire->position;
    if (wire->malformed) {
        return NULL;
    }
    wire->position += len;
    return wire->data + wire->position - len;
}

void wire_u64(struct wire *wire, uint64_t *value) {
    uint64_t encoded = 0;
    if (!wire->reading) {
        encoded = htole64(*value);
        put(wire, &encoded, sizeof encoded);
        return;
    }
    const uint8_t *bytes = take(wire, sizeof encoded);
    if (bytes) {
        memcpy(&encoded, bytes, sizeof encoded);
    }
    *value = le64toh(encoded);
}

static uint64_t wire_at_most(struct wire *wire, uint64_t value, uint64_t max) {
    wire_u64(wire, &value);
    wire->malformed |= value > max;
    return value > max ? 0 : value;
}

void wire_u32(struct wire *wire, uint32_t *value) {
    const uint64_t result = wire_at_most(wire, wire->reading ? 0 : *value, UINT32_MAX);
    if (wire->reading) {
        *value = (uint32_t)result;
    }
}

void wire_status(struct wire *wire, cb_status *value) {
    wire_u32(wire, (uint32_t *)value);
}

void wire_bool(struct wire *wire, bool *value) {
    const uint64_t result = wire_at_most(wire, !wire->reading && *value, 1);
    if (wire->reading) {
        *value = result;
    }
}

void wire_bytes(struct wire *wire, cb_bytes *bytes) {
    wire_u64(wire, &bytes->len);
    if (!wire->reading) {
        put(wire, bytes->data, bytes->len);
        return;
    }
    bytes->data = take(wire, bytes->len);
    if (!bytes->data) {
        *bytes = (cb_bytes){(const uint8_t *)"", 0};
    }
}

void wire_text(struct wire *wire, const char **text) {
    const char *written = !wire->reading && *text ? *text : "";
    cb_bytes bytes = {(const uint8_t *)written, strlen(written)};
    wire_bytes(wire, &bytes);
    if (wire->reading) {
        *text = arena_copy(&wire->arena, bytes.data, bytes.len);
    }
}

void *wire_array(struct wire *wire, const void *items, uint64_t *count, size_t item_size) {
    wire_u64(wire, count);
    if (!wire->reading) {
        return (void *)items;
    }
    /* Every item takes at least one integer, which bounds what a false count can allocate. */
    if (*count > (wire->len - wire->position) / sizeof(uint64_t)) {
        wire->malformed = true;
        *count = 0;
    }
    return arena_alloc(&wire->arena, *count, item_size);
}

bool wire_finished(const struct wire *wire) {
    return !wire->malformed && wire->position == wire->len;
}
