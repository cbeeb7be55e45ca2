/* The memory flow controller. An SPU's code reaches channels.c, which queues commands in dma.c,
 * which finds the caller's memory in mappings.c. */
#ifndef CELL_SIM_MFC_H
#define CELL_SIM_MFC_H

#include "cell/sim/machine.h"

/* Does the pending channel instruction, or waits for it. */
void spusim_use_channel(spusim *machine, struct spu *spu);

void spusim_queue_dma(spusim *machine, struct spu *spu);
void spusim_request_tag_status(spusim *machine, struct spu *spu, uint32_t condition);
void spusim_finish_dma(spusim *machine, struct spu *spu, uint64_t now);

/* The mapping that holds the whole range, or NULL. */
const struct mapping *spusim_find_mapping(const spusim *machine, uint64_t address, size_t len);

#endif
