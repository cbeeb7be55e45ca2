/* What a worker may say while a request is still open. */
#ifndef HARNESS_WORKER_SERVER_NOTICE_H
#define HARNESS_WORKER_SERVER_NOTICE_H

#include "harness/worker/messages.h"

/* Until this is called, notices go nowhere. */
void notice_direct_to(int replies);

/* Allocates nothing, so a dying process may call it. */
void notice_send(enum message_type type, const char *text);

#endif
