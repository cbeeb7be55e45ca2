/* A message that is being collected, since a backend hashes only whole ones. */
#ifndef TLS_PROVIDER_MESSAGE_H
#define TLS_PROVIDER_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A longer one is hashed by OpenSSL as it arrives. */
enum { LONGEST_MESSAGE = 64 << 10 };

struct message {
    uint8_t *data;
    size_t len, capacity;
};

bool message_fits(const struct message *message, size_t more);
bool message_append(struct message *message, const uint8_t *data, size_t len);

/* Wipes and frees it, leaving it empty. */
void message_clear(struct message *message);

#endif
