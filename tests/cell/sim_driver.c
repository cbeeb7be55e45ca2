/* Plays the PPU through the parts of the library that spusim's command line does not use.
 * test_sim_channels.py gives it the program, on standard input. */
#include <stdlib.h>
#include <string.h>

#include "cell/sim/spusim.h"

#define CHECK(condition) check(condition, __LINE__)

static spusim *machine;

static void check(bool holds, int line) {
    if (!holds) {
        fprintf(stderr, "line %d failed; the last error was: %s\n", line, spusim_error(machine));
        exit(EXIT_FAILURE);
    }
}

static bool next_is(enum spusim_event_kind kind) {
    return spusim_run(machine, UINT64_MAX).kind == kind;
}

static bool outbox_holds(uint32_t expected) {
    uint32_t word;
    return spusim_read_mailbox(machine, 0, SPUSIM_OUTBOX, &word) && word == expected;
}

static void start_at(const char *symbol) {
    uint32_t address = 0;
    CHECK(spusim_find_symbol(machine, 0, symbol, &address));
    spusim_start(machine, 0, address);
}

static void signals_and_a_full_outbox(void) {
    CHECK(next_is(SPUSIM_IDLE));
    spusim_write_signal(machine, 0, 2, 22);
    CHECK(next_is(SPUSIM_IDLE));
    spusim_write_signal(machine, 0, 1, 11);
    CHECK(next_is(SPUSIM_MAIL) && spusim_now(machine) > SPUSIM_MAIL_CYCLES);
    CHECK(next_is(SPUSIM_IDLE) && outbox_holds(11) && !outbox_holds(11));
    CHECK(next_is(SPUSIM_MAIL) && outbox_holds(22));
    struct spusim_event stop = spusim_run(machine, 100);
    CHECK(stop.kind == SPUSIM_STOP && stop.code == 5 && next_is(SPUSIM_IDLE));
    spusim_resume(machine, 0);
    CHECK(spusim_run(machine, 100).code == 6);
}

static void limits_do_not_change_the_count(void) {
    uint64_t cycles[2];
    for (int sliced = 0; sliced < 2; sliced++) {
        uint64_t before = spusim_count(machine, 0).cycles;
        int slices = 1;
        start_at("countdown");
        while (spusim_run(machine, sliced ? 7 : UINT64_MAX).kind == SPUSIM_LIMIT) {
            slices++;
        }
        cycles[sliced] = spusim_count(machine, 0).cycles - before;
        CHECK(sliced ? slices > 100 : slices == 1);
    }
    CHECK(cycles[0] == cycles[1]);
}

static void memory_unmapped_during_a_transfer(void) {
    char memory[17] = "sixteen letters.", fetched[17] = "";
    CHECK(spusim_map(machine, 0x1000, memory, 16) && !spusim_map(machine, 0x100f, memory, 1));
    start_at("fetch");
    CHECK(next_is(SPUSIM_STOP) && next_is(SPUSIM_IDLE));
    CHECK(spusim_read_store(machine, 0, 0x2000, fetched, 16) && strcmp(fetched, memory) == 0);
    start_at("fetch");
    CHECK(next_is(SPUSIM_STOP));
    spusim_unmap(machine, 0x1000);
    CHECK(next_is(SPUSIM_FAULT) && strstr(spusim_error(machine), "not mapped"));
    CHECK(spusim_map(machine, 0x1000, memory, 16));
    spusim_unmap_all(machine);
    start_at("fetch");
    CHECK(next_is(SPUSIM_FAULT));
    CHECK(!spusim_read_store(machine, 0, SPUSIM_STORE_BYTES - 15, fetched, 16));
}

int main(void) {
    static char elf[1 << 16];
    size_t len = fread(elf, 1, sizeof elf, stdin);
    machine = spusim_new(1);
    CHECK(!spusim_new(0) && !spusim_new(SPUSIM_MAX_SPUS + 1));
    CHECK(spusim_load(machine, 0, elf, len) && !spusim_load(machine, 0, elf, 60));
    signals_and_a_full_outbox();
    limits_do_not_change_the_count();
    memory_unmapped_during_a_transfer();
    CHECK(spusim_load(machine, 0, elf, len) && spusim_count(machine, 0).cycles == 0);
    signals_and_a_full_outbox();
    spusim_free(machine);
    return EXIT_SUCCESS;
}
