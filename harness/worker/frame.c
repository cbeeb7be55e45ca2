#include "harness/worker/frame.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "harness/util/time.h"

#define MAGIC "CBW"
#define FIRST_READ_BYTES ((size_t)1 << 20)

#define LONGEST_WAIT_MS 200 /* in case a signal came just before the wait began */

volatile sig_atomic_t frame_interrupted;

struct header {
    char magic[3];
    uint8_t version;
    uint32_t type;
    uint64_t len;
};

static enum frame_outcome transfer(int fd, short direction, uint8_t *data, size_t len,
                                   uint64_t deadline_ns) {
    while (len > 0) {
        const ssize_t moved = direction == POLLIN ? read(fd, data, len) : write(fd, data, len);
        if (moved > 0) {
            data += moved;
            len -= (size_t)moved;
        } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
            return FRAME_CLOSED;
        } else {
            const uint64_t now = now_ns();
            if (now >= deadline_ns || frame_interrupted) {
                return FRAME_LATE;
            }
            const uint64_t left_ms = (deadline_ns - now) / 1000000 + 1;
            struct pollfd wait = {.fd = fd, .events = direction};
            (void)poll(&wait, 1, left_ms < LONGEST_WAIT_MS ? (int)left_ms : LONGEST_WAIT_MS);
        }
    }
    return FRAME_OK;
}

enum frame_outcome frame_send(int fd, uint32_t type, const struct wire *payload,
                              uint64_t deadline_ns) {
    struct header header = {
        .version = PROTOCOL_VERSION, .type = htole32(type), .len = htole64(payload->len)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    const enum frame_outcome outcome =
        transfer(fd, POLLOUT, (uint8_t *)&header, sizeof header, deadline_ns);
    return outcome == FRAME_OK ? transfer(fd, POLLOUT, payload->data, payload->len, deadline_ns)
                               : outcome;
}

enum frame_outcome frame_receive(int fd, uint32_t *type, struct wire *payload,
                                 uint64_t deadline_ns) {
    wire_free(payload);
    payload->reading = true;
    struct header header = {0};
    enum frame_outcome outcome =
        transfer(fd, POLLIN, (uint8_t *)&header, sizeof header, deadline_ns);
    if (outcome != FRAME_OK) {
        return outcome;
    }
    if (memcmp(header.magic, MAGIC, sizeof header.magic) != 0) {
        return FRAME_GARBAGE;
    }
    if (header.version != PROTOCOL_VERSION) {
        return FRAME_OTHER_VERSION;
    }
    *type = le32toh(header.type);

    /* Memory follows the bytes that arrive, not the length that is claimed. */
    for (uint64_t left = le64toh(header.len); outcome == FRAME_OK && left > 0;) {
        const size_t room = payload->len + FIRST_READ_BYTES;
        const size_t part = left < room ? (size_t)left : room;
        payload->data = xrealloc(payload->data, payload->len + part, 1);
        outcome = transfer(fd, POLLIN, payload->data + payload->len, part, deadline_ns);
        payload->len += part;
        left -= part;
    }
    return outcome;
}
