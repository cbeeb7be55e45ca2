#include "harness/worker/server/notice.h"

#include <string.h>

#include "harness/worker/frame.h"

static int destination = -1;

void notice_direct_to(int replies) {
    destination = replies;
}

void notice_send(enum message_type type, const char *text) {
    const struct wire payload = {.data = (uint8_t *)text, .len = strlen(text)};
    if (destination >= 0) {
        (void)frame_send(destination, type, &payload, NO_DEADLINE);
    }
}
