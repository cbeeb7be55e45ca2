/* Runs code a block at a time. A block is translated once, and timed once for each state of the
 * pipeline that it meets, so the usual block costs its arithmetic and little more. */
#include "cell/sim/blocks.h"

#include <stdlib.h>
#include <string.h>

#include "cell/sim/compiler.h"

enum {
    MAX_BLOCK_WORDS = 512,
    MAX_TIMINGS_SEARCHED = 32,
    STATE_BUCKETS = 1024,
    ARENA_BYTES = 8 << 20,
    ARENA_RESERVE = 64 << 10, /* more than one block, its timing and a few waits can take */
    INITIAL_STACK_POINTER = SPUSIM_STORE_BYTES - 48, /* as the SPU ABI lays the first frame out */
};

/* Each state is stored once, so that its address can stand for it. */
struct state {
    struct pipeline pipeline;
    struct state *next;
};

struct timing {
    const struct state *before, *after;
    unsigned outcome;
    struct timing *next;
    struct spusim_counters counters;
};

struct block {
    uint32_t address, count;
    uint32_t *words;
    struct instruction last;
    struct spusim_counters *profile;
    struct timing *timings;
    struct block *next;
    struct op ops[];
};

struct block_cache {
    linker *link;
    struct compiler *compiler; /* or NULL */
    const struct state *state;
    struct block *blocks;
    struct block *by_address[SPUSIM_STORE_BYTES / 4];
    struct state *states[STATE_BUCKETS];
    size_t used;
    _Alignas(16) uint8_t arena[ARENA_BYTES];
};

static void choose_engine(struct block_cache *cache, enum spusim_engine engine) {
    cache->link = spusim_link_portable;
#ifdef __x86_64__
    if (engine >= SPUSIM_AVX2 && spusim_has_avx2()) {
        cache->link = spusim_link_avx2;
    }
#endif
    spusim_compiler_free(cache->compiler);
    cache->compiler = engine == SPUSIM_COMPILED ? spusim_compiler_new() : NULL;
}

void spusim_limit_engine(spusim *machine, enum spusim_engine engine) {
    for (unsigned i = 0; i < machine->spu_count; i++) {
        choose_engine(machine->spus[i]->cache, engine);
        machine->spus[i]->core.code_changed = true;
    }
}

struct block_cache *spusim_cache_new(void) {
    struct block_cache *cache = calloc(1, sizeof *cache);
    if (cache) {
        choose_engine(cache, SPUSIM_COMPILED);
    }
    return cache;
}

void spusim_cache_free(struct block_cache *cache) {
    if (cache) {
        spusim_compiler_free(cache->compiler);
        free(cache);
    }
}

static void *allocate(struct block_cache *cache, size_t size) {
    void *memory = cache->arena + cache->used;
    cache->used += (size + 15) / 16 * 16;
    return memory;
}

static const struct state *intern(struct block_cache *cache, const struct pipeline *pipeline) {
    uint32_t hash = 0;
    for (size_t i = 0; i < sizeof *pipeline; i += 4) {
        hash = (hash ^ load_be32((const uint8_t *)pipeline + i)) * 0x9e3779b1;
        hash ^= hash >> 15;
    }
    struct state **bucket = &cache->states[hash % STATE_BUCKETS];
    for (const struct state *state = *bucket; state; state = state->next) {
        if (memcmp(&state->pipeline, pipeline, sizeof *pipeline) == 0) {
            return state;
        }
    }
    struct state *state = allocate(cache, sizeof *state);
    *state = (struct state){*pipeline, *bucket};
    return *bucket = state;
}

static void empty_cache(struct spu *spu, struct pipeline pipeline) {
    struct block_cache *cache = spu->cache;
    for (const struct block *block = cache->blocks; block; block = block->next) {
        cache->by_address[block->address / 4] = NULL;
    }
    cache->blocks = NULL;
    cache->used = 0;
    if (cache->compiler) {
        spusim_compiler_reset(cache->compiler);
    }
    memset(cache->states, 0, sizeof cache->states);
    memset(spu->core.holds_code, 0, sizeof spu->core.holds_code);
    spu->core.code_changed = false;
    cache->state = intern(cache, &pipeline);
}

void spusim_reset(spusim *machine, struct spu *spu, struct symbols symbols) {
    unsigned number = spu->number;
    struct block_cache *cache = spu->cache;
    struct listing listing = spu->listing;
    spusim_symbols_free(&spu->symbols);
    memset(spu, 0, sizeof *spu);
    spu->number = number;
    spu->cache = cache;
    spu->listing = listing;
    spu->symbols = symbols;
    spu->cycle = spu->decrementer_set = machine->now;
    spu->core.hinted_branch = spu->core.halted_at = NO_ADDRESS;
    spu->core.registers[1] = in_preferred_slot(INITIAL_STACK_POINTER);
    empty_cache(spu, (struct pipeline){0});
}

void spusim_note_write(struct spu *spu, uint32_t address, size_t len) {
    size_t first = address / 16, end = (address + len + 15) / 16;
    if (memchr(spu->core.holds_code + first, true, end - first)) {
        spu->core.code_changed = true;
    }
}

static struct op predecode(const struct instruction *in) {
    return (struct op){
        .rt = in->rt * 16,
        .ra = in->ra * 16,
        .rb = in->rb * 16,
        .rc = in->rc * 16,
        .immediate = in->immediate,
        .address = in->unit == UNIT_HINT ? in->hinted_branch : in->address,
    };
}

/* A block ends with an odd instruction or with a whole pair, so none issues across two blocks. */
static struct block *translate(struct spu *spu, uint32_t address) {
    struct block_cache *cache = spu->cache;
    uint32_t end;
    struct spusim_function *function = spusim_function_at(&spu->symbols, address, &end);
    end = sooner((end + 7) & ~7u, (address & ~7u) + 4 * MAX_BLOCK_WORDS);

    struct block *block = allocate(cache, sizeof *block);
    *block =
        (struct block){.address = address, .profile = &function->counters, .next = cache->blocks};
    uint32_t words[MAX_BLOCK_WORDS] = {0};
    uint8_t mnemonics[MAX_BLOCK_WORDS];
    size_t op_count = 0;
    for (uint32_t at = address; at < end && !ends_block(block->last.unit); at += 4) {
        struct instruction next = spusim_decode(load_be32(spu->core.store + at), at);
        spu->core.holds_code[at / 16] = true;
        words[block->count++] = next.word;
        block->last = next;
        if (next.unit != UNIT_NOP && next.unit != UNIT_LNOP && !ends_block(next.unit)) {
            mnemonics[op_count] = next.mnemonic;
            block->ops[op_count++] = predecode(&next);
        }
    }
    allocate(cache, (op_count + 1) * sizeof(struct op));
    cache->link(block->ops, mnemonics, op_count);
    if (cache->compiler && !spusim_compile(cache->compiler, block->ops, mnemonics, op_count)) {
        choose_engine(cache, SPUSIM_AVX2);
        cache->link(block->ops, mnemonics, op_count);
        spu->core.code_changed = true;
    }
    block->words = allocate(cache, block->count * sizeof *words);
    memcpy(block->words, words, block->count * sizeof *words);
    return cache->blocks = cache->by_address[address / 4] = block;
}

static bool is_taken(enum mnemonic mnemonic, uint32_t condition) {
    switch (mnemonic) {
    case IS_brz:
    case IS_biz:
        return condition == 0;
    case IS_brnz:
    case IS_binz:
        return condition != 0;
    case IS_brhz:
    case IS_bihz:
        return (uint16_t)condition == 0;
    case IS_brhnz:
    case IS_bihnz:
        return (uint16_t)condition != 0;
    default:
        return mnemonic != IS_bisled; /* which needs an event, and none can be enabled */
    }
}

static unsigned run_branch(struct spu *spu, const struct instruction *branch) {
    struct core *core = &spu->core;
    uint32_t target =
        branch->reads_ra ? preferred_slot(core->registers[branch->ra]) : branch->immediate;
    bool taken = is_taken(branch->mnemonic, preferred_slot(core->registers[branch->rt]));
    if (branch->writes_rt) {
        core->registers[branch->rt] = in_preferred_slot(spu->pc);
    }
    if (taken) {
        spu->pc = target & ADDRESS_MASK & ~3u;
    }
    unsigned outcome = taken ? BRANCH_TAKEN : 0;
    if (core->hinted_branch == branch->address) {
        outcome |= BRANCH_HINTED | (taken && spu->pc == core->hinted_target ? BRANCH_AS_HINTED : 0);
    }
    return outcome;
}

static struct span begin_span(const struct spu *spu, const struct listing *listing) {
    return (struct span){
        .pipeline = spu->cache->state->pipeline, .start = spu->cycle, .listing = listing};
}

static const struct timing *find_timing(struct spu *spu, struct block *block, unsigned outcome) {
    struct block_cache *cache = spu->cache;
    struct timing *timing = block->timings;
    for (int i = 0; timing && i < MAX_TIMINGS_SEARCHED; i++, timing = timing->next) {
        if (timing->before == cache->state && timing->outcome == outcome) {
            return timing;
        }
    }
    struct span span = begin_span(spu, &(struct listing){0});
    spusim_time_block(&span, block->words, block->count, block->address, outcome);
    timing = allocate(cache, sizeof *timing);
    *timing = (struct timing){cache->state, intern(cache, &span.pipeline), outcome, block->timings,
                              span.counters};
    return block->timings = timing;
}

static void make_room(struct spu *spu) {
    if (spu->core.code_changed || spu->cache->used > ARENA_BYTES - ARENA_RESERVE) {
        empty_cache(spu, spu->cache->state->pipeline);
    }
}

static void run_block(struct spu *spu) {
    struct block_cache *cache = spu->cache;
    make_room(spu);
    struct block *block = cache->by_address[spu->pc / 4];
    if (!block) {
        block = translate(spu, spu->pc);
    }
    block->ops->run(&spu->core, block->ops);

    unsigned outcome = 0;
    spu->pc = (block->last.address + 4) & ADDRESS_MASK;
    if (spu->core.halted_at != NO_ADDRESS) {
        spu->state = SPU_PENDING;
    } else if (block->last.unit == UNIT_BRANCH) {
        outcome = run_branch(spu, &block->last);
    } else if (block->last.unit == UNIT_SYNC) {
        spu->core.hinted_branch = NO_ADDRESS;
    } else if (ends_block(block->last.unit)) {
        spu->pending = block->last;
        spu->state = SPU_PENDING;
    }

    const struct timing *timing = find_timing(spu, block, outcome);
    if (spu->cycle < spu->listing.end &&
        spu->cycle + timing->counters.cycles > spu->listing.first) {
        struct span span = begin_span(spu, &spu->listing);
        spusim_time_block(&span, block->words, block->count, block->address, outcome);
    }
    cache->state = timing->after;
    spu->cycle += timing->counters.cycles;
    add_counters(block->profile, &timing->counters);
}

void spusim_run_blocks(struct spu *spu, uint64_t until) {
    while (spu->state == SPU_RUNNING && spu->cycle < until) {
        run_block(spu);
    }
}

void spusim_drain_pipeline(struct spu *spu) {
    make_room(spu);
    spu->cache->state = intern(spu->cache, &(struct pipeline){0});
    spu->core.hinted_branch = NO_ADDRESS;
}

void spusim_wait(struct spu *spu, enum spusim_cycle_kind kind, uint64_t until) {
    make_room(spu);
    struct span span = begin_span(spu, &spu->listing);
    spusim_time_wait(&span, &spu->pending, kind, until - spu->cycle);
    spu->cache->state = intern(spu->cache, &span.pipeline);
    spu->cycle = until;
    add_counters(&spusim_function_at(&spu->symbols, spu->pending.address, NULL)->counters,
                 &span.counters);
}
