/* RSA Laboratories' PKCS#1 vectors. Each example is checked in both directions. */
#include <strings.h>

#include "harness/ops/rsa/rsa.h"

#define HEADER_BYTES 16384

static bool recognise(const char *text) {
    for (size_t i = 0; i < HEADER_BYTES && text[i]; i++) {
        if (text[i] == '#' && strncasecmp(text + i + 1 + strspn(text + i + 1, " \t"),
                                          "modulus:", strlen("modulus:")) == 0) {
            return true;
        }
    }
    return false;
}

/* The hex from here up to the next comment. */
static cb_bytes read_value(struct reader *r, enum hex_kind kind) {
    const uint32_t first = r->lines.number + 1;
    const char *text = r->lines.rest;
    const size_t len = strcspn(text, "#");
    for (size_t i = 0; i < len; i++) {
        r->lines.number += text[i] == '\n';
    }
    r->lines.rest += len;
    cb_bytes bytes = {(const uint8_t *)"", 0};
    cb_error error;
    if (!hex_decode(r->arena, text, len, kind, &bytes, &error)) {
        reader_fail(r, first, "%s", error.message);
    }
    return bytes;
}

static bool read_key_part(struct reader *r, const char *label) {
    static const char *const labels[CB_KEY_PARTS] = {
        "",       "modulus",        "publicexponent|exponent", "exponent",   "prime1",
        "prime2", "primeexponent1", "primeexponent2",          "coefficient"};
    for (size_t part = KEY_N; part < CB_KEY_PARTS; part++) {
        if (name_matches(labels[part], label) &&
            (part != KEY_E || !r->key.e.len || strlen(label) > 8)) {
            if (part == KEY_N) {
                r->key = (cb_key_material){0};
                r->key_in_doubt = false;
                r->group++;
            }
            *key_part(&r->key, part) = read_value(r, HEX_NUMBER);
            r->key_in_doubt |= r->error_line != 0;
            return true;
        }
    }
    return false;
}

/* `r->line` is that of the example's message, and 0 between examples. */
static void finish_example(struct reader *r, bool is_signature, cb_bytes message) {
    const cb_bytes result = read_value(r, HEX_BYTES), seed = r->seed;
    const struct signed_message s = {message, CB_SHA1, false};
    if (!r->line) {
        reader_fail(r, r->lines.number, "the example has no message");
        return;
    }
    if (r->subject.other) {
        reader_skip(r, "%s", r->subject.other);
    }
    if (is_signature) {
        rsa_sign(r, s, result);
        reader_add(r);
        rsa_verify(r, s, result, false);
        return;
    }
    rsa_decrypt(r, result, message, false);
    if (seed.data) { /* encryption raises 00 02 seed 00 message to the power e */
        reader_add(r);
        uint8_t *block = arena_alloc(r->arena, 3 + seed.len + message.len, 1);
        block[1] = 2;
        memcpy((uint8_t *)mempcpy(block + 2, seed.data, seed.len) + 1, message.data, message.len);
        r->c.decode = NULL;
        r->c.job.fields[IN] = (cb_bytes){block, 3 + seed.len + message.len};
        r->c.job.fields[OUT] = result;
        rsa_begin(r, CB_RSA_PUBLIC);
    }
}

static void end_example(struct reader *r, bool is_finished) {
    if (r->line && !is_finished) {
        reader_fail(r, r->line, "the example has no signature or encryption");
    }
    reader_finish(r);
    r->line = 0;
    r->seed = (cb_bytes){0};
}

/* Its syntax is a comment such as "# Modulus:", and then lines of hex. */
bool read_rsa_labs(struct reader *r) {
    if (!recognise(r->lines.rest)) {
        return false;
    }
    r->format = FORMAT_CAVP; /* as there, a key outlives its example */
    cb_bytes message = {(const uint8_t *)"", 0};
    bool titled = false;
    for (char *line; (line = text_next_line(&r->lines));) {
        char label[MAX_ALGORITHM_NAME] = "";
        append_name(label, line);
        if (*line != '#' || line[strlen(line) - 1] != ':') {
            if (!titled && !r->key.n.data) { /* the introduction goes on to mention other schemes */
                r->catalogue->learn(&r->subject, line);
                titled = strcasestr(line, "v1.5") != NULL;
            }
        } else if (name_matches("message|messagetobesigned", label)) {
            end_example(r, false);
            r->line = r->lines.number;
            message = read_value(r, HEX_BYTES);
        } else if (name_matches("signature|encryption", label)) {
            finish_example(r, name_matches("signature", label), message);
            end_example(r, true);
        } else if (!read_key_part(r, label) && name_matches("seed", label)) {
            r->seed = read_value(r, HEX_BYTES);
        }
    }
    end_example(r, false);
    return true;
}
