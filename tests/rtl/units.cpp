// units.sv for ctypes. Wide pins are arrays of 32-bit words, the lowest first.
#include <Vunits.h>

#include <cstring>

struct Pins {
    uint32_t reset, inverse, x, in_valid, in_decrypt, in_last, in_tag;
    uint32_t factors[4], in_state[4], in_key[4];
    uint32_t y, in_ready, out_valid, out_tag;
    uint32_t product[4], out_state[12];
};

// Drives the inputs, reads the outputs, then raises the clock.
extern "C" __attribute__((visibility("default"))) void units_cycle(Pins *pins) {
    static VerilatedContext *const context = [] {
        auto *fresh = new VerilatedContext;
        fresh->threads(1);
        return fresh;
    }();
    Verilated::threadContextp(context);
    static Vunits *const units = new Vunits(context);

    units->reset = pins->reset;
    units->inverse = pins->inverse;
    units->sbox_in = pins->x;
    units->in_valid = pins->in_valid;
    units->in_decrypt = pins->in_decrypt;
    units->in_last = pins->in_last;
    units->in_tag = pins->in_tag;
    memcpy(units->factors.data(), pins->factors, sizeof pins->factors);
    memcpy(units->in_state.data(), pins->in_state, sizeof pins->in_state);
    memcpy(units->in_key.data(), pins->in_key, sizeof pins->in_key);
    units->clk = 0;
    units->eval();

    pins->y = units->sbox_out;
    pins->in_ready = units->in_ready;
    pins->out_valid = units->out_valid;
    pins->out_tag = units->out_tag;
    memcpy(pins->product, units->product.data(), sizeof pins->product);
    memcpy(pins->out_state, units->out_state.data(), sizeof pins->out_state);
    units->clk = 1;
    units->eval();
}
