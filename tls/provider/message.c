#include "tls/provider/message.h"

#include <openssl/crypto.h>
#include <string.h>

enum { SMALLEST_CAPACITY = 256 };

bool message_fits(const struct message *message, size_t more) {
    return more <= LONGEST_MESSAGE - message->len;
}

bool message_append(struct message *message, const uint8_t *data, size_t len) {
    if (len == 0) {
        return true;
    }
    if (len > message->capacity - message->len) {
        const size_t capacity = 2 * message->len + len + SMALLEST_CAPACITY;
        uint8_t *larger = OPENSSL_clear_realloc(message->data, message->len, capacity);
        if (!larger) {
            return false;
        }
        message->data = larger;
        message->capacity = capacity;
    }
    memcpy(message->data + message->len, data, len);
    message->len += len;
    return true;
}

void message_clear(struct message *message) {
    OPENSSL_clear_free(message->data, message->len);
    *message = (struct message){0};
}
