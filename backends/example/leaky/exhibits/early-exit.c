/* Decryption compares the tag up to the first wrong byte, so a forger can find them one by one. */
#include <openssl/evp.h>

#include "backends/example/leaky/exhibit.h"

enum { KEY_BYTES = 32, TAG_BYTES = 16 };

static void prepare_key(void *key, const cb_key_material *material) {
    memcpy(key, material->secret.data, KEY_BYTES);
}

/* libcrypto gives a tag away only when it encrypts. Once over the ciphertext gives the plaintext,
 * the second time gives the ciphertext and its tag, and the third the plaintext again. */
static bool decrypt(const cb_task *task, uint8_t tag[TAG_BYTES]) {
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    bool ok = context && EVP_EncryptInit(context, EVP_chacha20_poly1305(), task->key, NULL);
    for (int pass = 0, len; pass < 3 && ok; pass++) {
        ok = EVP_EncryptInit(context, NULL, NULL, task->iv) &&
             EVP_EncryptUpdate(context, NULL, &len, task->aad, (int)task->aad_len) &&
             EVP_EncryptUpdate(context, task->out, &len, pass ? task->out : task->in,
                               (int)task->len) &&
             EVP_EncryptFinal_ex(context, task->out, &len) &&
             (pass != 1 || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, tag));
    }
    EVP_CIPHER_CTX_free(context);
    return ok;
}

static bool match_until_wrong(const uint8_t *a, const uint8_t *b) {
    for (size_t i = 0; i < TAG_BYTES; i++) {
        if (a[i] != b[i]) {
            return false;
        }
    }
    return true;
}

static bool match_all(const uint8_t *a, const uint8_t *b) {
    uint8_t difference = 0;
    for (size_t i = 0; i < TAG_BYTES; i++) {
        difference |= a[i] ^ b[i];
    }
    bool match = difference == 0;
    cb_declassify(&match, sizeof match);
    return match;
}

static void run(cb_task *task, bool mended) {
    uint8_t tag[TAG_BYTES];
    if (!decrypt(task, tag)) {
        task->status = CB_DEVICE_ERROR;
    } else if ((mended ? match_all : match_until_wrong)(tag, task->tag)) {
        task->status = CB_OK;
    }
}

const struct exhibit exhibit = {
    CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_DEC, CB_CAP_CONSTANT_TIME | CB_CAP_COMPARES_TAG), KEY_BYTES,
    prepare_key, run};
