// A Verilated model with its context and its waveform. Every register starts with random contents.
#ifndef RTL_SIM_CLOCKED_H
#define RTL_SIM_CLOCKED_H

#include <verilated.h>
#include <verilated_vcd_c.h>

#include <cstdio>
#include <memory>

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

template <class Model> class Clocked {
  public:
    explicit Clocked(FILE *waveform) : file_(waveform) {
        constexpr int random_contents = 2;
        claim_thread();
        context_.threads(1);
        context_.randReset(random_contents);
        context_.randSeed(1);
        context_.traceEverOn(waveform != nullptr);
        pins_ = std::make_unique<Model>(&context_, "top");
#if VM_TRACE
        if (waveform) {
            recorder_ = std::make_unique<VerilatedVcdC>(&file_);
            pins_->trace(recorder_.get(), 0);
            recorder_->open("waveform");
        }
#endif
    }

    Model &pins() {
        return *pins_;
    }

    // Half a cycle passes, with the pins as they are.
    void settle(bool record) {
        constexpr uint64_t half_cycle_ps = 500;
        pins_->eval();
        if (record && recorder_) {
            recorder_->dump(context_.time());
            context_.timeInc(half_cycle_ps);
        }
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
    VerilatedContext context_;
    BorrowedFile file_;
    std::unique_ptr<Model> pins_;
    std::unique_ptr<VerilatedVcdC> recorder_;
};

#endif
