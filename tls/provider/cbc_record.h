/* The end of a decrypted TLS record in CBC mode: text, MAC, padding, and the padding's length. */
#ifndef TLS_PROVIDER_CBC_RECORD_H
#define TLS_PROVIDER_CBC_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies out the MAC and shortens `*len` to the text, in time that depends only on the lengths
 * given. Bad padding gives a random MAC. With no MAC the record has been authenticated already, and
 * bad padding is false, as is a record that is too short. */
bool cbc_record_unpad(const uint8_t *record, size_t *len, uint8_t *mac, size_t mac_len);

#endif
