/* A Verilated aes_core behind a C interface, one clock cycle at a time. docs/rtl.md describes the
 * pins. Blocks and keys are bytes in their usual order. */
#ifndef RTL_SIM_SIMULATOR_H
#define RTL_SIM_SIMULATOR_H

#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { RTL_CONTEXTS = 8, RTL_BLOCK = 16 };

/* As in core/command.sv. */
enum {
    RTL_SET_IV,
    RTL_ECB_ENCRYPT,
    RTL_ECB_DECRYPT,
    RTL_CBC_ENCRYPT,
    RTL_CBC_DECRYPT,
    RTL_CTR,
    RTL_GCM_START,
    RTL_GCM_NONCE,
    RTL_GCM_IV,
    RTL_GCM_IV_END,
    RTL_GCM_MASK,
    RTL_GCM_ENCRYPT,
    RTL_GCM_DECRYPT,
    RTL_HASH,
    RTL_HASH_LENGTHS,
    RTL_HASH_READ,
    RTL_HASH_KEY,
    RTL_HASH_SET
};

typedef struct rtl_inputs {
    uint8_t reset, out_ready;
    uint8_t key_valid, key_context, key_size, key_decrypt, key_data[2 * RTL_BLOCK];
    uint8_t in_valid, in_op, in_context, in_unused_bytes, in_data[RTL_BLOCK];
} rtl_inputs;

typedef struct rtl_outputs {
    uint8_t key_ready, in_ready, out_valid, out_data[RTL_BLOCK];
    uint8_t issuing, occupancy, hashing, stall_key, stall_chain, stall_queue, stall_ring;
} rtl_outputs;

typedef struct rtl_core rtl_core;

/* The core with one choice of parameters. */
typedef struct rtl_model {
    const char *sbox;
    unsigned latency, interval;
    const char *simulator; /* its name and version */

    /* Powers up with arbitrary contents in every register, so reset it first. `waveform` may be
     * NULL, and otherwise stays open until `destroy`. NULL if memory runs out. */
    rtl_core *(*create)(FILE *waveform);
    void (*destroy)(rtl_core *core);

    /* Drives the inputs, reads the outputs, then raises the clock. If `record`, the cycle joins the
     * waveform; see ferror for whether it could. */
    void (*cycle)(rtl_core *core, const rtl_inputs *inputs, rtl_outputs *outputs, int record);
    void (*flush)(rtl_core *core);
} rtl_model;

#ifdef __cplusplus
}
#endif
#endif
