#include "harness/formats/vector_case.h"

#include <cipherbed/backend.h>
#include <stdlib.h>
#include <unistd.h>

cb_bytes number_widened(struct arena *arena, cb_bytes number, size_t len) {
    if (number.len == len) {
        return number;
    }
    number = significant_bytes(number);
    if (number.len >= len) {
        return number;
    }
    uint8_t *wide = arena_alloc(arena, len, 1);
    if (number.len > 0) {
        memcpy(wide + len - number.len, number.data, number.len);
    }
    return (cb_bytes){wide, len};
}

cb_bytes bytes_padded(struct arena *arena, cb_bytes message) {
    const size_t padding = 16 - message.len % 16;
    uint8_t *padded = arena_alloc(arena, message.len + padding, 1);
    memset(mempcpy(padded, message.data, message.len), (int)padding, padding);
    return (cb_bytes){padded, message.len + padding};
}

uint32_t aes_decrypting(uint32_t encrypting) {
    return encrypting == CB_AES_ECB_ENC   ? CB_AES_ECB_DEC
           : encrypting == CB_AES_CBC_ENC ? CB_AES_CBC_DEC
           : encrypting == CB_AES_GCM_ENC ? CB_AES_GCM_DEC
                                          : encrypting;
}

const cb_key_material *vector_set_key(struct vector_set *set, cb_key_material material) {
    material.size = sizeof material;
    material.n = significant_bytes(material.n);
    return arena_copy(&set->arena, &material, sizeof material);
}

void vector_case_size_op(struct vector_case *sized, uint32_t algorithm) {
    const uint64_t bits = significant_bits(sized->key->n);
    if (bits < CB_MIN_RSA_BITS || bits > CB_MAX_NUMBER_BITS) {
        sized->op = 0;
        sized->skip = "the modulus is not of 512 to 8192 bits";
    } else {
        sized->op = CB_OP(algorithm, bits);
    }
}

bool vector_case_choose_iv(struct vector_set *set, struct vector_case *c, uint64_t len,
                           cb_error *error) {
    uint8_t iv[128];
    if (len > sizeof iv || getentropy(iv, sizeof iv) != 0) {
        cb_fail(error, CB_BAD_IV, "cannot make an IV of %llu bytes", (unsigned long long)len);
        return false;
    }
    if (CB_OP_ALGORITHM(c->op) == CB_AES_CTR) { /* RFC 3686 counts blocks from 1 */
        memcpy(iv + 12, (const uint8_t[]){0, 0, 0, 1}, 4);
    }
    c->iv = (cb_bytes){arena_copy(&set->arena, iv, len), len};
    c->iv_is_ours = true;
    return true;
}

static bool has_length(const char *what, cb_bytes bytes, uint64_t len, cb_error *error) {
    if (bytes.len != len) {
        cb_fail(error, CB_BAD_LENGTH, "the %s has %llu bytes, not %llu", what,
                (unsigned long long)bytes.len, (unsigned long long)len);
    }
    return bytes.len == len;
}

static bool holds(bool condition, const char *otherwise, cb_error *error) {
    if (!condition) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s", otherwise);
    }
    return condition;
}

static bool is_odd(cb_bytes number) {
    return number.data[number.len - 1] & 1;
}

static bool key_fits(const struct vector_case *c, cb_error *error) {
    const uint32_t bits = CB_OP_BITS(c->op);
    if (op_is_sha(c->op) || c->key_is_ours) {
        return true;
    }
    if (!c->key) {
        return holds(false, "the case has no key", error);
    }
    if (CB_OP_ALGORITHM(c->op) == CB_GHASH) {
        return has_length("key", c->key->secret, 16, error);
    }
    if (!op_has_modulus(c->op)) {
        return bits == 0 || has_length("key", c->key->secret, bits / 8, error);
    }
    if (significant_bits(c->key->n) != bits) {
        cb_fail(error, CB_BAD_KEY, "the modulus has %llu bits, not %u",
                (unsigned long long)significant_bits(c->key->n), bits);
        return false;
    }
    return holds(!op_is_rsa(c->op) || c->key->e.len > 0, "the key has no e", error) &&
           holds(!op_is_rsa(c->op) || (is_odd(c->key->n) && is_odd(c->key->e)),
                 "the key's n or e is even", error) &&
           holds(CB_OP_ALGORITHM(c->op) != CB_RSA_PRIVATE || key_is_private(c->key),
                 "the key has neither d nor both primes", error);
}

static bool whole_blocks(const struct vector_case *c, cb_error *error) {
    return c->procedure == PROCEDURE_MONTE_CARLO
               ? has_length("input", c->in, 16, error)
               : holds(c->in.len % 16 == 0, "the input is not whole blocks of 16 bytes", error);
}

static bool inputs_fit(const struct vector_case *c, cb_error *error) {
    if (op_is_gcm(c->op)) {
        return holds(c->iv.len > 0, "the IV is empty", error) &&
               holds(c->tag.len >= 4 && c->tag.len <= 16, "the tag is not of 4 to 16 bytes", error);
    }
    if (!holds(c->aad.len == 0 && c->tag.len == 0, "only GCM takes AAD and a tag", error)) {
        return false;
    }
    const uint64_t natural = cb_op_output_length(c->op, c->in.len);
    bool fit = true;
    uint64_t iv_len = 0;
    switch (CB_OP_ALGORITHM(c->op)) {
    case CB_AES_ECB_ENC:
    case CB_AES_ECB_DEC:
        fit = whole_blocks(c, error);
        break;
    case CB_AES_CBC_ENC:
    case CB_AES_CBC_DEC:
        fit = whole_blocks(c, error);
        iv_len = 16;
        break;
    case CB_AES_CTR:
        iv_len = 16;
        break;
    case CB_GHASH:
        iv_len = c->iv.len ? 16 : 0;
        break;
    case CB_SHA1:
    case CB_SHA256:
        fit = c->procedure != PROCEDURE_MONTE_CARLO || c->chained_len > 0 ||
              has_length("seed", c->in, natural, error);
        break;
    case CB_RSA_PRIVATE:
    case CB_RSA_PUBLIC:
        fit = c->procedure == PROCEDURE_PKCS1_SIGN || c->status != CB_OK ||
              has_length("input", c->in, natural, error);
        break;
    case CB_MODEXP:
        fit = holds(c->in.len <= CB_MAX_NUMBER_BYTES &&
                        significant_bits(c->key->d) <= CB_MAX_NUMBER_BITS,
                    "the base or the exponent is past the limit of 8192 bits", error);
        break;
    default:
        break;
    }
    return fit && has_length("IV", c->iv, iv_len, error);
}

static bool output_fits(const struct vector_case *c, cb_error *error) {
    if (c->status != CB_OK || c->procedure == PROCEDURE_PKCS1_DECRYPT ||
        c->procedure == PROCEDURE_PKCS1_VERIFY) {
        return true;
    }
    const uint64_t len = cb_op_output_length(c->op, c->in.len);
    return (op_is_hmac(c->op) && c->out.len > 0 && c->out.len < len) ||
           has_length("expected output", c->out, len, error);
}

bool vector_set_add(struct vector_set *set, const struct vector_case *added, cb_error *error) {
    if (!added->skip &&
        !(key_fits(added, error) && inputs_fit(added, error) && output_fits(added, error))) {
        return false;
    }
    set->cases = grow(set->cases, set->count, sizeof *set->cases);
    set->cases[set->count++] = *added;
    return true;
}

void vector_set_note(struct vector_set *set, uint32_t line, const char *text) {
    if (set->note_count++ < MAX_NOTES) {
        set->notes[set->note_count - 1] =
            (struct note){line, arena_printf(&set->arena, "%s", text)};
    }
}

void vector_set_lose(struct vector_set *set, struct vector_case lost, uint32_t line,
                     const char *cause) {
    if (set->lost++ == 0) {
        set->first_loss = (struct note){line, arena_printf(&set->arena, "%s", cause)};
    }
    vector_set_note(set, line, cause);
    lost.skip = MALFORMED;
    vector_set_add(set, &lost, NULL);
}

void vector_set_free(struct vector_set *set) {
    free(set->cases);
    arena_free(&set->arena);
    *set = (struct vector_set){0};
}
