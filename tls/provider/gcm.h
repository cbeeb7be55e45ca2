/* A GCM message in pieces of any size, over a backend that takes whole ones. */
#ifndef TLS_PROVIDER_GCM_H
#define TLS_PROVIDER_GCM_H

#include "tls/provider/symmetric.h"

enum { GCM_MAX_IV = 128, GCM_HELD_AAD = 64 };

struct gcm {
    struct aes_secret secret;
    struct prepared whole, ghash;
    struct keystream keystream;
    uint8_t h[BLOCK];
    bool has_h;

    /* The message */
    enum { GCM_HOLDING, GCM_ONE_JOB, GCM_STREAMING } phase;
    bool encrypting;
    uint8_t iv[GCM_MAX_IV], held_aad[GCM_HELD_AAD];
    size_t iv_len;
    uint64_t aad_len, text_len;
    uint8_t tag[BLOCK]; /* GCM_ONE_JOB: of the message, if it ends here */

    /* GCM_STREAMING */
    uint8_t tag_mask[BLOCK], hash[BLOCK], unhashed[BLOCK], correction[BLOCK];
    size_t unhashed_len;
    unsigned blocks_until_correction;
};

/* Call it when the key changes, and before freeing the context. */
void gcm_drop_keys(struct gcm *gcm);

/* For a copy made with memcpy, which must not share prepared keys. */
void gcm_disown_keys(struct gcm *gcm);

void gcm_begin(struct gcm *gcm, bool encrypting, const uint8_t *iv, size_t iv_len);
bool gcm_add_aad(struct gcm *gcm, const uint8_t *aad, size_t len);

/* When decrypting, `likely_tag` is NULL or 16 bytes: the tag that the caller expects at the end. */
bool gcm_add_text(struct gcm *gcm, const uint8_t *in, uint8_t *out, size_t len,
                  const uint8_t *likely_tag);
bool gcm_end(struct gcm *gcm, uint8_t tag[BLOCK]);

#endif
