// Compiled once for each Verilated model, with MODEL_CLASS, MODEL_SYMBOL, MODEL_SBOX, MODEL_LATENCY
// and MODEL_INTERVAL defined and the class's header included.
#include "rtl/sim/simulator.h"

#include <endian.h>
#include <verilated.h>
#include <verilated_vcd_c.h>

#include <cstring>
#include <memory>

namespace {

constexpr uint64_t half_cycle_ps = 500;

// Verilator's own file ends the process if a write fails.
class BorrowedFile final : public VerilatedVcdFile {
  public:
    explicit BorrowedFile(FILE *stream) : stream_(stream) {}
    bool open(const std::string & /*name*/) override {
        return true;
    }
    void close() override {}
    ssize_t write(const char *text, ssize_t len) override {
        (void)fwrite(text, 1, static_cast<size_t>(len), stream_);
        return len;
    }

  private:
    FILE *stream_;
};

template <size_t words> void drive(VlWide<words> &pins, const uint8_t *bytes) {
    for (size_t i = 0; i < words; i++) {
        uint32_t word = 0;
        memcpy(&word, bytes + 4 * i, 4);
        pins.at(words - 1 - i) = be32toh(word);
    }
}

template <size_t words> void sample(uint8_t *bytes, const VlWide<words> &pins) {
    for (size_t i = 0; i < words; i++) {
        const uint32_t word = htobe32(pins.at(words - 1 - i));
        memcpy(bytes + 4 * i, &word, 4);
    }
}

class Simulation {
  public:
    explicit Simulation(FILE *waveform) : file_(waveform) {
        constexpr int random_contents = 2;
        context_.threads(1);
        context_.randReset(random_contents);
        context_.randSeed(1);
        context_.traceEverOn(waveform != nullptr);
        pins_ = std::make_unique<MODEL_CLASS>(&context_, "top");
        if (waveform) {
            recorder_ = std::make_unique<VerilatedVcdC>(&file_);
            pins_->trace(recorder_.get(), 0);
            recorder_->open("waveform");
        }
    }

    void cycle(const rtl_inputs &in, rtl_outputs &out, bool record) {
        MODEL_CLASS &pins = *pins_;
        pins.reset = in.reset;
        pins.out_ready = in.out_ready;
        pins.key_valid = in.key_valid;
        pins.key_context = in.key_context;
        pins.key_size = in.key_size;
        pins.key_decrypt = in.key_decrypt;
        drive(pins.key_data, in.key_data);
        pins.in_valid = in.in_valid;
        pins.in_op = in.in_op;
        pins.in_context = in.in_context;
        pins.in_unused_bytes = in.in_unused_bytes;
        drive(pins.in_data, in.in_data);
        set_clock(0, record);

        out.key_ready = pins.key_ready;
        out.in_ready = pins.in_ready;
        out.out_valid = pins.out_valid;
        sample(out.out_data, pins.out_data);
        out.issuing = pins.issuing;
        out.occupancy = pins.occupancy;
        out.hashing = pins.hashing;
        out.stall_key = pins.stall_key;
        out.stall_chain = pins.stall_chain;
        out.stall_queue = pins.stall_queue;
        out.stall_ring = pins.stall_ring;
        set_clock(1, record);
    }

    void flush() {
        if (recorder_) {
            recorder_->flush();
        }
    }

    // Verilator finds a model's context through the thread, which others may have used since.
    void claim_thread() {
        Verilated::threadContextp(&context_);
    }

  private:
    void set_clock(uint8_t level, bool record) {
        pins_->clk = level;
        pins_->eval();
        if (record && recorder_) {
            recorder_->dump(context_.time());
            context_.timeInc(half_cycle_ps);
        }
    }

    VerilatedContext context_;
    BorrowedFile file_;
    std::unique_ptr<MODEL_CLASS> pins_;
    std::unique_ptr<VerilatedVcdC> recorder_;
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

extern "C" const rtl_model MODEL_SYMBOL = {
    MODEL_SBOX, MODEL_LATENCY, MODEL_INTERVAL, VERILATOR_PRODUCT " " VERILATOR_VERSION,
    create,     destroy,       cycle,          flush};
