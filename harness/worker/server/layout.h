/* Gives a requested job its buffers, and afterwards sees whether they were respected. */
#ifndef HARNESS_WORKER_SERVER_LAYOUT_H
#define HARNESS_WORKER_SERVER_LAYOUT_H

#include "harness/worker/messages.h"

/* A fenced job's buffers last until fence_free_all. */
cb_job job_lay_out(const struct run_request *batch, const struct job_request *request,
                   struct arena *arena);

/* Words for anything that a fenced job wrote outside its output, or NULL. */
const char *job_trespass(const struct job_request *request, const cb_job *job, struct arena *arena);

#endif
