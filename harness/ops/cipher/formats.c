/* AES in vector files. The AEADs are laid out as the other modes are, so they are read here too. */
#include <openssl/evp.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/formats/syntax.h"
#include "harness/ops/cipher/aes.h"

#define MAX_OWN_IV_BYTES 128

static bool has_tag(uint32_t mode) {
    return mode == CB_AES_GCM_ENC || mode == CB_CHACHA20_POLY1305_ENC;
}

static uint32_t decrypting(uint32_t mode) {
    return mode == CB_AES_CTR ? mode : mode + 1;
}

cb_bytes aes_cbc(struct arena *arena, bool encrypt, cb_bytes key, const uint8_t *iv, cb_bytes in) {
    const EVP_CIPHER *cipher = EVP_get_cipherbyname(arena_printf(arena, "aes%d", 8 * (int)key.len));
    uint8_t *out = arena_alloc(arena, in.len + AES_BLOCK, 1);
    int written = 0;
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    libcrypto_must(context && EVP_CipherInit(context, cipher, key.data, iv, encrypt) &&
                   EVP_CIPHER_CTX_set_padding(context, 0) &&
                   EVP_CipherUpdate(context, out, &written, in.data, (int)in.len));
    EVP_CIPHER_CTX_free(context);
    return (cb_bytes){out, in.len};
}

static cb_bytes with_pkcs7_padding(struct arena *arena, cb_bytes message) {
    const size_t padding = AES_BLOCK - message.len % AES_BLOCK;
    uint8_t *padded = arena_alloc(arena, message.len + padding, 1);
    memset(mempcpy(padded, message.data, message.len), (int)padding, padding);
    return (cb_bytes){padded, message.len + padding};
}

void aes_take_key(struct reader *r, uint32_t mode, bool decrypts) {
    const uint64_t len = (r->key.secret = take_bytes(r, "Key")).len;
    if (mode == CB_CHACHA20_POLY1305_ENC) {
        r->c.op = CB_OP(decrypts ? decrypting(mode) : mode, 0);
    } else if (len == 16 || len == 24 || len == 32) {
        r->c.op = CB_OP(decrypts ? decrypting(mode) : mode, 8 * len);
    } else if (r->format == FORMAT_WYCHEPROOF) {
        reader_skip(r, NEVER_REACHES);
    } else if (reader_is_fine(r)) {
        reader_fail(r, reader_find(r, "Key")->line, "Key has %llu bytes, not 16, 24 or 32",
                    (unsigned long long)len);
    }
}

void aes_turn_round(struct reader *r) {
    const uint32_t mode = CB_OP_ALGORITHM(r->c.op);
    cb_bytes *f = r->c.job.fields;
    const cb_bytes plaintext = f[IN];
    f[IN] = f[OUT];
    f[OUT] = plaintext;
    r->c.op = r->c.op ? CB_OP(decrypting(mode), CB_OP_BITS(r->c.op)) : 0;
    r->c.status = has_tag(mode) && take_failure(r) ? CB_AUTH_FAILED : CB_OK;
}

void skip_if_misfit(struct reader *r, size_t field) {
    const cb_description d = describe(r->c.op);
    if (reader_is_fine(r) && !field_fits(&d.fields[field], r->c.job.fields[field].len)) {
        reader_skip(r, NEVER_REACHES);
    }
}

/* ---- NIST */

/* For a request that leaves the IV to us. */
static cb_bytes make_iv(struct reader *r, uint32_t mode) {
    const uint64_t len = take_length(r, "IVlen", r->format == FORMAT_CAVP ? 12 : AES_BLOCK);
    uint8_t *iv = arena_alloc(r->arena, MAX_OWN_IV_BYTES, 1);
    if (len > MAX_OWN_IV_BYTES || getentropy(iv, MAX_OWN_IV_BYTES) != 0) {
        reader_fail(r, r->line, "cannot make an IV of %llu bytes", (unsigned long long)len);
    }
    if (mode == CB_AES_CTR) { /* RFC 3686 counts blocks from 1 */
        memcpy(iv + 12, (const uint8_t[]){0, 0, 0, 1}, 4);
    }
    r->question.names[IV] = r->format == FORMAT_CAVP ? "IV" : "iv";
    return (cb_bytes){iv, len};
}

static void read_iv_aad_and_tag(struct reader *r, uint32_t mode, bool decrypts) {
    const bool is_cavp = r->format == FORMAT_CAVP, asks = r->set->is_request;
    cb_bytes *f = r->c.job.fields;
    take_length(r, "PTlen|payloadLen", 0);
    if (mode == CB_AES_ECB_ENC) {
        if (is_cavp && reader_find(r, "IV") && take_bytes(r, "IV").len) {
            reader_fail(r, r->line, "the case has an IV, which ECB does not take");
        }
    } else if (asks && !decrypts && (has_tag(mode) || !is_cavp) && !reader_find(r, "IV")) {
        f[IV] = make_iv(r, mode);
    } else {
        f[IV] = take_sized(r, is_cavp ? "IV" : "iv", "IVlen");
    }
    if (!has_tag(mode)) {
        return;
    }
    f[AAD] = take_sized(r, is_cavp ? "AAD" : "aad", "AADlen");
    f[TAG].len = take_length(r, "Taglen", 16);
    if (decrypts) {
        f[TAG] = take_sized(r, is_cavp ? "Tag" : "tag", "Taglen");
        r->c.status = take_failure(r) ? CB_AUTH_FAILED : CB_OK;
        r->question.refused = "FAIL";
    } else {
        take_answer(r, TAG, is_cavp ? "Tag" : "tag", "Taglen");
    }
}

/* Has the response give each checkpoint's inputs too. */
static void make_chain(struct reader *r, const char *key, const char *iv, const char *input) {
    r->c.is_chained = true;
    r->question.key_name = key;
    r->question.names[IV] = r->c.job.fields[IV].len ? iv : NULL;
    r->question.names[IN] = input;
    if (r->c.job.fields[IN].len != AES_BLOCK) {
        reader_fail(r, r->line, "the input of a Monte Carlo test is not one block");
    }
}

static void read_cavp(struct reader *r, uint32_t unused) {
    (void)unused;
    uint32_t mode = r->subject.cipher;
    /* The names alone would fit other ciphers too, and a wrong guess would blame the backend. */
    if (mode == CB_CHACHA20_POLY1305_ENC) {
        r->must_fail |= reader_says(r, "Result", "*ERROR");
    } else if (reader_find(r, "Taglen") || (mode == CB_AES_CTR && reader_find(r, "Tag"))) {
        mode = CB_AES_GCM_ENC; /* also "Galois/Counter Mode" */
    } else if (!mode) {
        reader_fail(r, r->line,
                    "neither the header nor the file's name tells the algorithm; name it, as in "
                    "--op 'aes-*-%s-*'%s",
                    reader_find(r, "Tag")  ? "gcm"
                    : reader_find(r, "IV") ? "cbc"
                                           : "ecb",
                    reader_find(r, "Tag") ? " or --op 'chacha20-*'" : "");
    }
    const char *const texts[] = {has_tag(mode) ? "PT|Plaintext" : "PLAINTEXT|PT",
                                 has_tag(mode) ? "CT|Ciphertext" : "CIPHERTEXT|CT"};
    /* Without a section that says which, the input is what comes first. */
    const struct value *first = reader_find(r, "ENCRYPT|DECRYPT|Plaintext|PT|Ciphertext|CT");
    const bool decrypts = name_matches("DECRYPT|Ciphertext|CT", first->name) ||
                          (mode == CB_CHACHA20_POLY1305_ENC && r->must_fail);
    aes_take_key(r, mode, decrypts);
    if (r->subject.monte_carlo && mode != CB_AES_ECB_ENC && mode != CB_AES_CBC_ENC) {
        reader_skip(r, "a Monte Carlo test of a mode other than ECB and CBC");
    }
    read_iv_aad_and_tag(r, mode, decrypts);
    r->c.job.fields[IN] = take_sized(r, texts[decrypts], "PTlen");
    take_answer(r, OUT, texts[!decrypts], "PTlen");
    if (r->subject.monte_carlo) {
        make_chain(r, "KEY", "IV", decrypts ? "CIPHERTEXT" : "PLAINTEXT");
    }
}

static void take_checkpoint(struct reader *r) {
    cb_bytes *f = r->c.job.fields;
    r->key.secret = take_bytes(r, "key");
    f[IV] = f[IV].len ? take_bytes(r, "iv") : f[IV];
    f[IN] = take_bytes(r, r->question.names[IN]);
}

void aes_read_acvp(struct reader *r, uint32_t mode) {
    const bool decrypts = reader_says(r, "direction", "decrypt");
    const bool chained = mode <= CB_AES_CBC_ENC && reader_says(r, "testType", "MCT");
    const bool counts = mode == CB_AES_CTR && reader_says(r, "testType", "CTR");
    const char *const texts[] = {"pt", "ct"};
    if (!decrypts && !reader_says(r, "direction", "encrypt")) {
        reader_fail(r, r->line, "the direction is neither encrypt nor decrypt");
    }
    aes_take_key(r, mode, decrypts);
    if (!chained && !counts && !reader_says(r, "testType", "AFT")) {
        reader_fail(r, r->line, "testType cannot be \"%.40s\" here", take_text(r, "testType"));
    }
    if (counts && (!reader_find(r, "iv") || reader_says(r, "incremental*", "false"))) {
        reader_skip(r, "a counter test that gives no IV, or counts down");
    }
    read_iv_aad_and_tag(r, mode, decrypts);
    if (name_matches("aesgmac/*", r->algorithm)) {
        r->question.accepted = decrypts ? "" : NULL;
        return;
    }
    r->c.job.fields[IN] = take_sized(r, texts[decrypts], "payloadLen");
    if (chained) {
        make_chain(r, "key", "iv", texts[decrypts]);
        json_read_checkpoints(r, texts[!decrypts], take_checkpoint);
    } else {
        take_answer(r, OUT, texts[!decrypts], "");
    }
}

/* ---- Others */

/* Any nonsense would have bad padding, so an invalid test asks for the one right block. */
static void read_wycheproof(struct reader *r, uint32_t mode) {
    cb_bytes *f = r->c.job.fields;
    f[IV] = take_bytes(r, "iv");
    f[OUT] = take_bytes(r, "ct");
    f[IN] = with_pkcs7_padding(r->arena, take_bytes(r, "msg"));
    aes_take_key(r, mode, false);
    const bool is_valid = reader_says(r, "result", "valid");
    if (f[IV].len != AES_BLOCK || (!is_valid && (f[OUT].len == 0 || f[OUT].len % AES_BLOCK))) {
        r->c.op = 0;
        reader_skip(r, NEVER_REACHES);
    } else if (is_valid && reader_is_fine(r)) {
        reader_add(r);
    } else if (reader_is_fine(r)) {
        const cb_bytes raw = aes_cbc(r->arena, false, r->key.secret, f[IV].data, f[OUT]);
        if (r->must_fail && bytes_equal(raw, f[IN])) {
            reader_fail(r, r->line, "the result is invalid, but ct is the encryption of msg");
        }
        f[IN] = raw;
    }
    aes_turn_round(r);
}

void aes_begin_stanza(struct reader *r, uint32_t mode) {
    const bool counts = r->section && mode == CB_AES_CTR; /* in Botan's way */
    cb_bytes *f = r->c.job.fields;
    f[OUT] = take_bytes(r, "Ciphertext|CT|Out");
    f[IN] = counts && !reader_find(r, STANZA_INPUT)
                ? (cb_bytes){arena_alloc(r->arena, f[OUT].len, 1), f[OUT].len} /* the key stream */
                : take_bytes(r, "Plaintext|In");
    f[IN] = name_matches("*pkcs7", r->algorithm) ? with_pkcs7_padding(r->arena, f[IN]) : f[IN];
    if (mode == CB_AES_ECB_ENC) {
        take_value(r, "IV");
    } else {
        f[IV] = take_bytes(r, "IV|Nonce");
    }
    if (counts && f[IV].len < AES_BLOCK) { /* zeros follow a short nonce */
        f[IV] = (cb_bytes){memcpy(arena_alloc(r->arena, AES_BLOCK, 1), f[IV].data, f[IV].len),
                           AES_BLOCK};
    }
}

static bool is_chosen(const struct reader *r, uint32_t algorithm) {
    size_t i = 0;
    while (i < r->op_count && r->ops[i] != CB_OP(algorithm, CB_OP_BITS(r->c.op))) {
        i++;
    }
    return i < r->op_count;
}

void aes_finish_stanza(struct reader *r, uint32_t mode) {
    const char *size = strpbrk(r->algorithm, "12"), *way = take_text(r, "Operation");
    aes_take_key(r, mode, false);
    if (size && CB_OP_BITS(r->c.op) && strtoull(size, NULL, 10) != CB_OP_BITS(r->c.op)) {
        reader_fail(r, r->line, "the key has the wrong length: %d bits", (int)CB_OP_BITS(r->c.op));
    }
    if (has_tag(mode)) {
        skip_if_misfit(r, IV);
        skip_if_misfit(r, TAG);
    }
    if (*way ? !name_matches("ENCRYPT", way)
             : r->must_fail || (is_chosen(r, decrypting(mode)) && !is_chosen(r, mode))) {
        r->must_fail |= name_matches("INVALID_DECRYPT", way);
        aes_turn_round(r);
    }
}

static void read_stanza(struct reader *r, uint32_t mode) {
    aes_begin_stanza(r, mode);
    aes_finish_stanza(r, mode);
}

static void read_vec(struct reader *r, uint32_t unused) {
    (void)unused;
    if (take_word(r, "Scheme", "monte-carlo")) {
        make_chain(r, NULL, NULL, NULL);
    }
}

static const struct layout layouts[] = {
    {FORMAT_VEC, "aes-*-ecb-*|aes-*-cbc-*", read_vec, 0},
    {FORMAT_CAVP, "Plaintext|PT|Ciphertext|CT", read_cavp, 0},
    {FORMAT_ACVP, "aesecb/*", aes_read_acvp, CB_AES_ECB_ENC},
    {FORMAT_ACVP, "aescbc/*", aes_read_acvp, CB_AES_CBC_ENC},
    {FORMAT_ACVP, "aesctr/*", aes_read_acvp, CB_AES_CTR},
    {FORMAT_WYCHEPROOF, "aescbcpkcs5/*", read_wycheproof, CB_AES_CBC_ENC},
    {FORMAT_STANZAS, "cipheraes???ecb|aes[12]??|moderaw", read_stanza, CB_AES_ECB_ENC},
    {FORMAT_STANZAS, "cipheraes???cbc|aes???cbcnopadding|aes???cbcpkcs7", read_stanza,
     CB_AES_CBC_ENC},
    {FORMAT_STANZAS, "cipheraes???ctr|ctrbeaes???", read_stanza, CB_AES_CTR},
    {0},
};

FAMILY_FORMATS(cipher, layouts, NULL, NULL);
