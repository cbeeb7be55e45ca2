/* What the kernel has done with the bytes written to a TCP socket. It takes megabytes, and reports
 * room only when a third of them have gone, so writes say little about a slow reader.
 * This is a header of its own because <linux/tcp.h> and <uv.h> cannot be included together. */
#ifndef TLS_PROXY_SEND_QUEUE_H
#define TLS_PROXY_SEND_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

struct send_queue {
    uint64_t acknowledged; /* bytes, since the connection began */
    uint32_t quiet_ms;     /* since data last went out */
    bool has_unsent;       /* and can still send it */
};

struct send_queue send_queue_of(int fd);

#endif
