// Compiled once for each Verilated model, with MODEL_CLASS, MODEL_SYMBOL, MODEL_SBOX, MODEL_LATENCY
// and MODEL_INTERVAL defined and the class's header included.
#include "rtl/sim/simulator.h"

#include "rtl/sim/clocked.h"
#include "rtl/sim/ports.h"

namespace {

class Simulation : public Clocked<MODEL_CLASS> {
  public:
    using Clocked::Clocked;

    void cycle(const rtl_inputs &in, rtl_outputs &out, bool record) {
        MODEL_CLASS &pins = this->pins();
        pins.reset = in.reset;
        pins.out_ready = in.out_ready;
        pins.key_valid = in.key_valid;
        pins.key_context = in.key_context;
        pins.key_size = in.key_size;
        pins.key_decrypt = in.key_decrypt;
        put(pins.key_data, in.key_data);
        pins.in_valid = in.in_valid;
        pins.in_op = in.in_op;
        pins.in_context = in.in_context;
        pins.in_unused_bytes = in.in_unused_bytes;
        put(pins.in_data, in.in_data);
        pins.clk = 0;
        settle(record);

        out.key_ready = pins.key_ready;
        out.in_ready = pins.in_ready;
        out.out_valid = pins.out_valid;
        get(out.out_data, pins.out_data);
        out.issuing = pins.issuing;
        out.occupancy = pins.occupancy;
        out.hashing = pins.hashing;
        out.stall_key = pins.stall_key;
        out.stall_chain = pins.stall_chain;
        out.stall_queue = pins.stall_queue;
        out.stall_ring = pins.stall_ring;
        pins.clk = 1;
        settle(record);
    }
};

Simulation *simulation(rtl_core *core) {
    auto *self = reinterpret_cast<Simulation *>(core);
    self->claim_thread();
    return self;
}

rtl_core *create(FILE *waveform) {
    try {
        return reinterpret_cast<rtl_core *>(new Simulation(waveform));
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

void destroy(rtl_core *core) {
    delete simulation(core);
}

void cycle(rtl_core *core, const rtl_inputs *inputs, rtl_outputs *outputs, int record) {
    simulation(core)->cycle(*inputs, *outputs, record != 0);
}

void flush(rtl_core *core) {
    simulation(core)->flush();
}

} // namespace

extern "C"
#ifdef MODEL_EXPORTED
    __attribute__((visibility("default")))
#endif
    const rtl_model MODEL_SYMBOL = {
        MODEL_SBOX, MODEL_LATENCY, MODEL_INTERVAL, VERILATOR_PRODUCT " " VERILATOR_VERSION,
        create,     destroy,       cycle,          flush};
