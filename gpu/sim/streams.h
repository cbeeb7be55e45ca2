/* The work that is queued on a device's streams. */
#ifndef GPU_SIM_STREAMS_H
#define GPU_SIM_STREAMS_H

#include "gpu/sim/device.h"

/* These run what is queued; after a fault they only discard it. */
void stream_finish(ptxsim *sim, struct stream *stream);
void streams_finish(ptxsim *sim);
/* Whether queued work will run a kernel of this module. */
bool streams_need_module(ptxsim *sim, const struct object *module);

#endif
