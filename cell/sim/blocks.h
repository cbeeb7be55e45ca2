/* Runs an SPU's code, from a cache of translated blocks. */
#ifndef CELL_SIM_BLOCKS_H
#define CELL_SIM_BLOCKS_H

#include "cell/sim/machine.h"

struct block_cache *spusim_cache_new(void);
void spusim_cache_free(struct block_cache *cache);

/* Clears an SPU and its cache for a new program. The SPU then owns `symbols`. */
void spusim_reset(spusim *machine, struct spu *spu, struct symbols symbols);
/* Must follow each write to the local store, which may have changed translated code. */
void spusim_note_write(struct spu *spu, uint32_t address, size_t len);
/* Runs whole blocks, until the cycle `until` has come or an instruction is pending. */
void spusim_run_blocks(struct spu *spu, uint64_t until);
void spusim_drain_pipeline(struct spu *spu);
/* Stalls the pending instruction until the cycle `until`. */
void spusim_wait(struct spu *spu, enum spusim_cycle_kind kind, uint64_t until);

#endif
