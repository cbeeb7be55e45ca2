#include "harness/ops/hash/hashes.h"
#include "harness/ops/rsa/rsa.h"

cb_bytes bytes_power(struct arena *arena, cb_bytes base, cb_bytes exponent, cb_bytes modulus) {
    BN_CTX *scratch = BN_CTX_new();
    BIGNUM *power = BN_bin2bn(base.data, (int)base.len, NULL);
    BIGNUM *e = BN_bin2bn(exponent.data, (int)exponent.len, NULL);
    BIGNUM *n = BN_bin2bn(modulus.data, (int)modulus.len, NULL);
    libcrypto_must(scratch && power && e && n && BN_mod_exp(power, power, e, n, scratch));
    BN_free(e);
    BN_free(n);
    BN_CTX_free(scratch);
    return widened(arena, bytes_of_number(arena, power), modulus.len);
}

bool rsa_begin(struct reader *r, uint32_t algorithm) {
    cb_key_material *key = &r->key;
    key->n = significant_bytes(key->n);
    const uint64_t bits = significant_bits(key->n), e_bits = significant_bits(key->e);
    r->c.in_doubt |= r->key_in_doubt;
    r->c.status = r->format == FORMAT_VEC ? r->c.status : CB_OK;
    if (!key->n.data) {
        return reader_fail(r, r->line, "the case has no n");
    }
    if (bits < CB_MIN_RSA_BITS || bits > CB_MAX_NUMBER_BITS) {
        return reader_skip(r, "the modulus is not of 512 to 8192 bits");
    }
    r->c.op = CB_OP(algorithm, bits);
    const bool is_private = key->d.len > 0 || (key->p.len > 0 && key->q.len > 0);
    const char *flaw = key->e.len == 0               ? "the key has no e"
                       : e_bits > CB_MAX_NUMBER_BITS ? "the key's e is past the limit of 8192 bits"
                       : !(key->n.data[key->n.len - 1] & key->e.data[key->e.len - 1] & 1)
                           ? "the key's n or e is even"
                       : algorithm == CB_RSA_PRIVATE && !is_private
                           ? "the key has neither d nor both primes"
                           : NULL;
    return flaw ? reader_fail(r, r->line, "%s", flaw) : reader_is_fine(r);
}

bool rsa_expect_refusal(struct reader *r) {
    const cb_bytes in = r->c.job.fields[IN], n = r->key.n;
    const bool is_refused = in.len != n.len || memcmp(in.data, n.data, n.len) >= 0;
    r->c.status = !is_refused ? r->c.status : in.len != n.len ? CB_BAD_LENGTH : CB_OUT_OF_RANGE;
    return is_refused;
}

static cb_bytes signature_block(struct reader *r, struct signed_message s) {
    const uint64_t len = op_bytes(r->c.op);
    if (!s.hash) {
        return widened(r->arena, s.message, len);
    }
    const cb_bytes digest =
        s.is_digest ? s.message : hash_digest(r->arena, s.hash, s.message, s.message.len);
    uint8_t *block = arena_alloc(r->arena, len, 1);
    if (digest.len != cb_op_output_length(CB_OP(s.hash, 0), 0) ||
        cb_pkcs1_pad_signature(s.hash, digest.data, block, len) != CB_OK) {
        reader_skip(r, NEVER_REACHES);
    }
    return (cb_bytes){block, len};
}

void rsa_sign(struct reader *r, struct signed_message signed_message, cb_bytes signature) {
    if (r->question.make_key || rsa_begin(r, CB_RSA_PRIVATE)) {
        r->c.job.fields[IN] = signature_block(r, signed_message);
        r->c.job.fields[OUT] = signature;
    }
}

void rsa_verify(struct reader *r, struct signed_message signed_message, cb_bytes signature,
                bool is_bad) {
    cb_bytes *f = r->c.job.fields;
    if (!rsa_begin(r, CB_RSA_PUBLIC)) {
        return;
    }
    f[IN] = signature;
    f[OUT] = signature_block(r, signed_message);
    r->question =
        (struct question){.accepted = "Result = P", .refused = "Result = F", .is_verdict = true};
    if ((is_bad || r->set->is_request) && !rsa_expect_refusal(r) && is_bad) {
        /* Any nonsense would reject a bad signature, so the case asks for the one right block. If
         * that shows the signature to be good, it expects a refusal that will not come. */
        const cb_bytes block = bytes_power(r->arena, signature, r->key.e, r->key.n);
        r->c.status = bytes_equal(block, f[OUT]) ? CB_AUTH_FAILED : CB_OK;
        f[OUT] = block;
    }
}

void rsa_decrypt(struct reader *r, cb_bytes ciphertext, cb_bytes message, bool is_bad) {
    r->c.job.fields[IN] = ciphertext;
    r->c.job.fields[OUT] = message;
    r->c.decode = cb_pkcs1_unpad;
    if (rsa_begin(r, CB_RSA_PRIVATE) && is_bad && !rsa_expect_refusal(r)) {
        r->c.status = CB_BAD_PADDING;
    }
}
