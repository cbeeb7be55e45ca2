#include "tls/proxy/send_queue.h"

/* glibc's tcp_info, which uv.h includes, is too old to have the counts. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum { STATE_CLOSE = 7 }; /* TCP_CLOSE, which only that clashing header names */

struct send_queue send_queue_of(int fd) {
    struct tcp_info info = {0};
    socklen_t len = sizeof info;
    (void)getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &len);
    return (struct send_queue){
        .acknowledged = info.tcpi_bytes_acked,
        .quiet_ms = info.tcpi_last_data_sent,
        .has_unsent = info.tcpi_notsent_bytes > 0 && info.tcpi_state != STATE_CLOSE,
    };
}
