// Runs batches through a user's adapter, which is included first. CLOCK names the clock's port.
#include "rtl/sim/adapted.h"

#include "rtl/sim/clocked.h"

namespace cipherbed {

struct Bench : Clocked<Core> {
    using Clocked::Clocked;
    uint64_t cycles_to_record = 0, patience = 0;
    uint64_t cycles = 0, step_start = 0, step_limit = 0;

    void allow(uint64_t blocks) {
        step_start = cycles;
        step_limit = patience * (blocks + 1);
    }
};

thread_local Bench *running;

Bench *bench(rtl_core *core) {
    running = reinterpret_cast<Bench *>(core);
    running->claim_thread();
    return running;
}

rtl_core *create(FILE *waveform, uint64_t cycles_to_record, uint64_t patience, cb_error *error) {
    try {
        auto *self = new Bench(waveform);
        self->cycles_to_record = cycles_to_record;
        self->patience = patience;
        return reinterpret_cast<rtl_core *>(self);
    } catch (const std::exception &failure) {
        cb_fail(error, CB_DEVICE_ERROR, "%s", failure.what());
        return nullptr;
    }
}

void destroy(rtl_core *core) {
    delete bench(core);
}

void run_jobs(Bench &self, cb_work &work) {
    self.allow(0);
    ::reset(self.pins());
    self.cycles = 0;
    const void *loaded = nullptr;
    uint64_t keys = 0;
    for (cb_task *job = work.tasks; job < work.tasks + work.count; job++) {
        if (job->key != loaded) {
            self.allow(0);
            ::load_key(self.pins(), work.op, static_cast<const uint8_t *>(job->key));
            loaded = job->key;
            keys++;
        }
        self.allow((job->len + job->aad_len + job->iv_len + RTL_BLOCK - 1) / RTL_BLOCK);
        ::run(self.pins(), work.op, *job);
    }
    if (work.report) {
        work.report->cycles = self.cycles;
    }
    cb_report_add(work.report, "cycles", self.cycles, 0);
    cb_report_add(work.report, "keys_loaded", keys, 0);
}

cb_status run_batch(rtl_core *core, cb_work *work, cb_error *error) {
    Bench &self = *bench(core);
    cb_status status = CB_OK;
    try {
        run_jobs(self, *work);
    } catch (const std::exception &failure) {
        status = cb_fail(error, CB_DEVICE_ERROR, "%s", failure.what());
    }
    self.flush();
    return status;
}

} // namespace cipherbed

void tick(Core &core, const char *file, int line) {
    cipherbed::Bench &self = *cipherbed::running;
    if (self.cycles++ - self.step_start == self.step_limit) {
        stop_at(file, line,
                "the core gave no answer in " + std::to_string(self.step_limit) +
                    " cycles (if it is only slow, raise :patience=)");
    }
    const bool record = self.cycles_to_record > 0;
    self.cycles_to_record -= record;
    core.CLOCK = 0;
    self.settle(record);
    core.CLOCK = 1;
    self.settle(record);
}

extern "C" CB_EXPORT const rtl_adapted rtl_user_core = {
    operations, CB_COUNT(operations), cipherbed::create, cipherbed::destroy, cipherbed::run_batch};
