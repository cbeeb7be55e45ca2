/* The AEADs in vector files. GMAC is GCM with its message as the AAD. */
#include "harness/ops/cipher/aes.h"

/* A valid test is two cases, one each way. */
static void read_wycheproof(struct reader *r, uint32_t mode) {
    const bool is_gmac = name_matches("aesgmac/*", r->algorithm);
    cb_bytes *f = r->c.job.fields;
    f[IV] = take_bytes(r, "iv");
    f[TAG] = take_bytes(r, "tag");
    f[AAD] = take_bytes(r, is_gmac ? "msg" : "aad");
    f[OUT] = is_gmac ? f[OUT] : take_bytes(r, "ct");
    f[IN] = is_gmac ? f[IN] : take_bytes(r, "msg");
    aes_take_key(r, mode, false);
    skip_if_misfit(r, IV);
    skip_if_misfit(r, TAG);
    if (reader_says(r, "result", "valid") && reader_is_fine(r)) {
        reader_add(r);
    }
    aes_turn_round(r);
}

static void read_stanza(struct reader *r, uint32_t mode) {
    cb_bytes *f = r->c.job.fields;
    aes_begin_stanza(r, mode);
    f[AAD] = take_joined(r, "AAD|AD|AdditionalData", false);
    if (r->section && f[OUT].len >= f[IN].len) { /* Botan's tag follows the ciphertext */
        f[TAG] = (cb_bytes){f[OUT].data + f[IN].len, f[OUT].len - f[IN].len};
        f[OUT].len = f[IN].len;
    } else {
        f[TAG] = take_bytes(r, "Tag");
    }
    aes_finish_stanza(r, mode);
}

static void read_unnamed_stanza(struct reader *r, uint32_t unused) {
    (void)unused;
    const uint32_t mode = r->subject.cipher;
    if ((mode == CB_AES_GCM_ENC || mode == CB_CHACHA20_POLY1305_ENC) && !r->subject.other) {
        read_stanza(r, mode);
    } else {
        reader_skip(
            r, "%s",
            r->subject.other
                ? r->subject.other
                : "an AEAD that neither the file's name nor --op calls GCM or ChaCha20-Poly1305");
    }
}

static void read_gmac_stanza(struct reader *r, uint32_t mode) {
    r->c.job.fields[IV] = take_bytes(r, "IV");
    r->c.job.fields[AAD] = take_joined(r, STANZA_INPUT, true);
    r->c.job.fields[TAG] = take_bytes(r, STANZA_OUTPUT);
    aes_finish_stanza(r, mode);
}

static const struct layout layouts[] = {
    {FORMAT_ACVP, "aesgcm/*|aesgmac/*", aes_read_acvp, CB_AES_GCM_ENC},
    {FORMAT_WYCHEPROOF, "aesgcm/*|aesgmac/*", read_wycheproof, CB_AES_GCM_ENC},
    {FORMAT_WYCHEPROOF, "chacha20poly1305/*", read_wycheproof, CB_CHACHA20_POLY1305_ENC},
    {FORMAT_STANZAS, "cipherchacha20poly1305|chacha20poly1305", read_stanza,
     CB_CHACHA20_POLY1305_ENC},
    {FORMAT_STANZAS, "cipheraes???gcm|cipheridaes???gcm|aes???gcm|aes???gcm[0-9]*|gcm", read_stanza,
     CB_AES_GCM_ENC},
    {FORMAT_STANZAS, "aead", read_unnamed_stanza, 0},
    {FORMAT_STANZAS, "macgmacaes???gcm|gmacaes???", read_gmac_stanza, CB_AES_GCM_ENC},
    {0},
};

FAMILY_FORMATS(aead, layouts, NULL, NULL);
