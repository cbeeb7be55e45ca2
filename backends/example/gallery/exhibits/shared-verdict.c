/* GCM decryption compares the tags of eight jobs at once, and one bad tag fails them all. */
#include "backends/example/gallery/exhibit.h"

#define LANES 8

bool exhibit_compares_tags(void) {
    return true;
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (uint64_t first = 0; first < count; first += LANES) {
        const uint64_t end = first + LANES < count ? first + LANES : count;
        bool all_match = true;
        for (uint64_t i = first; i < end; i++) {
            const cb_task expected = tasks[i];
            honest(op, &tasks[i]);
            all_match &= memcmp(expected.tag, tasks[i].tag, expected.tag_len) == 0;
        }
        for (uint64_t i = first; i < end; i++) {
            tasks[i].status = all_match ? CB_OK : CB_AUTH_FAILED;
        }
    }
}
