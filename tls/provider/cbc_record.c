#include "tls/provider/cbc_record.h"

#include "tls/provider/builtin.h"
#include "tls/provider/masks.h"

enum { LONGEST_PADDING = 256 }; /* with its length byte */

bool cbc_record_unpad(const uint8_t *record, size_t *len, uint8_t *mac, size_t mac_len) {
    if (*len <= mac_len || (mac_len && !builtin_random(mac, mac_len))) {
        return false;
    }
    const uint8_t *end = record + *len;
    const size_t room = *len - mac_len, longest = room < LONGEST_PADDING ? room : LONGEST_PADDING;
    const size_t filler = end[-1], padding = filler + 1;
    uint64_t good = mask_less(filler, longest);
    for (size_t back = 1; back <= longest; back++) {
        good &= mask_less(padding, back) | mask_equal(*(end - back), filler);
    }
    for (size_t guess = 1; guess <= longest; guess++) {
        const uint8_t here = (uint8_t)(good & mask_equal(guess, padding));
        const uint8_t *candidate = end - guess - mac_len;
        for (size_t i = 0; i < mac_len; i++) {
            mac[i] ^= (mac[i] ^ candidate[i]) & here;
        }
    }
    *len = room - (padding & good);
    return mac_len ? true : good != 0;
}
