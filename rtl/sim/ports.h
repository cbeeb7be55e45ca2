// Moves bytes to and from a Verilated port. The first byte is the port's top eight bits.
#ifndef RTL_SIM_PORTS_H
#define RTL_SIM_PORTS_H

#include <verilated.h>

#include <type_traits>

// For a port of 8, 16, 32 or 64 bits.
template <class Port, std::enable_if_t<std::is_unsigned_v<Port>, int> = 0>
void put(Port &port, const uint8_t *bytes) {
    port = 0;
    for (size_t i = 0; i < sizeof port; i++) {
        port = static_cast<Port>(port << 8 | bytes[i]);
    }
}

template <class Port, std::enable_if_t<std::is_unsigned_v<Port>, int> = 0>
void get(uint8_t *bytes, Port port) {
    for (size_t i = 0; i < sizeof port; i++) {
        bytes[i] = static_cast<uint8_t>(port >> 8 * (sizeof port - 1 - i));
    }
}

// For a wider one, of a multiple of 32 bits.
template <size_t words> void put(VlWide<words> &port, const uint8_t *bytes) {
    for (size_t i = 0; i < words; i++) {
        put(port.at(words - 1 - i), bytes + 4 * i);
    }
}

template <size_t words> void get(uint8_t *bytes, const VlWide<words> &port) {
    for (size_t i = 0; i < words; i++) {
        get(bytes + 4 * i, port.at(words - 1 - i));
    }
}

#endif
