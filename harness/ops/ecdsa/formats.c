/* ECDSA in vector files, and its keys for `run`. A backend gets only the digest, so any hash will
 * do. */
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>

#include "harness/formats/syntax.h"
#include "harness/ops/ecdsa/ecdsa.h"
#include "harness/ops/key_pair.h"

static cb_bytes take_digest(struct reader *r, const char *hash, cb_bytes message) {
    const cb_bytes digest = digest_named(r->arena, hash, message);
    if (!*hash) {
        reader_fail(r, r->line, "the case names no hash");
    } else if (!digest.data) {
        reader_skip(r, "another hash: %.40s", hash);
    }
    return digest;
}

static void verify(struct reader *r, cb_bytes key, cb_bytes signature, cb_bytes digest,
                   bool is_bad) {
    r->c.op = CB_OP(CB_ECDSA_P256_VERIFY, 0);
    r->c.job.fields[PUBLIC_KEY] = key;
    r->c.job.fields[SIGNATURE] = signature;
    r->c.job.fields[VERIFIED_DIGEST] = digest;
    r->c.status = is_bad ? CB_AUTH_FAILED : CB_OK;
}

/* ---- NIST */

static cb_key_material make_key(struct arena *arena, cb_op op) {
    (void)op;
    return (cb_key_material){.secret = secret_scalar(arena)};
}

static void write_key(value_writer *write, void *destination, const cb_key_material *key,
                      struct arena *arena) {
    const cb_bytes point = curve_multiply(arena, key->secret, NULL);
    write(destination, "qx", point_x(point));
    write(destination, "qy", point_y(point));
}

static void write_signature(value_writer *write, void *destination, const struct vector_case *c,
                            const struct job *done, struct arena *arena) {
    const bool is_cavp = !c->question->write_key;
    if (is_cavp) {
        const cb_bytes point = curve_multiply(arena, done->key->secret, NULL);
        write(destination, "Qx", point_x(point));
        write(destination, "Qy", point_y(point));
    }
    write(destination, is_cavp ? "R" : "r", (cb_bytes){done->fields[SIGNATURE].data, SCALAR_BYTES});
    write(destination, is_cavp ? "S" : "s",
          (cb_bytes){done->fields[SIGNATURE].data + SCALAR_BYTES, SCALAR_BYTES});
}

/* A signature that comes with its key and its nonce is two cases: verifying and signing. */
static void read_signature(struct reader *r, cb_bytes digest, bool generates) {
    cb_bytes *f = r->c.job.fields;
    if (!generates || !r->set->is_request) {
        const cb_bytes key = take_point(r, "Qx", "Qy"), first = take_scalar(r, "R");
        const cb_bytes signature = bytes_join(r->arena, first, take_scalar(r, "S"));
        verify(r, key, signature, digest, !generates && take_verdict(r));
        if (!generates || !reader_find(r, "d") || !reader_find(r, "k")) {
            return;
        }
        reader_add(r);
        r->key.secret = take_scalar(r, "d");
        f[NONCE] = take_scalar(r, "k");
    } else {
        r->question = (struct question){.make_key = make_key,
                                        .write = write_signature,
                                        .write_key = r->format == FORMAT_ACVP ? write_key : NULL};
    }
    r->c.op = CB_OP(CB_ECDSA_P256_SIGN, 0);
    f[SIGNED_DIGEST] = digest;
}

/* FIPS 186-2 had only SHA-1. A component's test gives the digest, where the others have 128 bytes.
 * Only its header tells a file to verify from one that was signed, if its verdicts are missing. */
static void read_cavp(struct reader *r, uint32_t unused) {
    (void)unused;
    const char *comma = strchr(take_text(r, TITLE), ',');
    if (take_curve(r, "")) {
        const cb_bytes message = take_bytes(r, "Msg");
        const cb_bytes digest =
            take_digest(r, comma ? comma + 1 + strspn(comma + 1, " ") : "SHA-1", message);
        read_signature(r, message.len == digest.len ? message : digest,
                       r->set->is_request ? !reader_find(r, "S")
                                          : !reader_find(r, "Result") &&
                                                (!r->subject.has_verdicts || reader_find(r, "k")));
    }
}

static void read_acvp(struct reader *r, uint32_t generates) {
    if (take_curve(r, "curve") && (!reader_says(r, "conformance", "SP800-106") ||
                                   reader_skip(r, "another hash: SP 800-106"))) {
        const cb_bytes message = take_bytes(r, "message");
        read_signature(r,
                       reader_says(r, "componentTest", "true")
                           ? message
                           : take_digest(r, take_text(r, "hashAlg"), message),
                       generates);
    }
}

/* ---- Wycheproof */

/* It has no data unless it is strict DER. */
static cb_bytes signature_of_der(struct arena *arena, cb_bytes der) {
    ECDSA_SIG *read = d2i_ECDSA_SIG(NULL, &(const uint8_t *){der.data}, (long)der.len);
    uint8_t *written = NULL;
    const int len = read ? i2d_ECDSA_SIG(read, &written) : 0;
    cb_bytes signature = {0};
    if (len > 0 && bytes_equal(der, (cb_bytes){written, (uint64_t)len}) &&
        !BN_is_negative(ECDSA_SIG_get0_r(read)) && !BN_is_negative(ECDSA_SIG_get0_s(read))) {
        signature = bytes_join(
            arena, as_scalar(arena, bytes_of_number(arena, BN_dup(ECDSA_SIG_get0_r(read)))),
            as_scalar(arena, bytes_of_number(arena, BN_dup(ECDSA_SIG_get0_s(read)))));
    }
    OPENSSL_free(written);
    ECDSA_SIG_free(read);
    return signature;
}

static void read_wycheproof(struct reader *r, uint32_t is_der) {
    json_enter(r, "publicKey|key", 0);
    if (take_curve(r, "curve")) {
        const cb_bytes given = take_bytes(r, "sig"),
                       signature = is_der ? signature_of_der(r->arena, given) : given;
        if (signature.len != 2 * (size_t)SCALAR_BYTES) {
            reader_skip(r, "an encoding of a signature that no backend sees");
        }
        verify(r, take_bytes(r, "uncompressed"), signature,
               take_digest(r, take_text(r, "sha"), take_bytes(r, "msg")), take_failure(r));
    }
}

static const struct layout layouts[] = {
    {FORMAT_VEC, "ecdsa-p256-sign", read_vec_failure, CB_REJECTED},
    {FORMAT_VEC, "ecdsa-p256-verify", read_vec_failure, CB_AUTH_FAILED},
    {FORMAT_TITLED_CAVP, "Msg|R|S", read_cavp, 0},
    {FORMAT_ACVP, "ecdsa/sigver", read_acvp, false},
    {FORMAT_ACVP, "ecdsa/siggen", read_acvp, true},
    {FORMAT_WYCHEPROOF, "ecdsa/ecdsaverify", read_wycheproof, true},
    {FORMAT_WYCHEPROOF, "ecdsa/ecdsap1363verify", read_wycheproof, false},
    {0},
};

/* ---- `run` */

static bool take_secret(struct key_reading *reading, const EVP_PKEY *decoded) {
    char curve[64] = "";
    BIGNUM *secret = NULL;
    if (!EVP_PKEY_is_a(decoded, "EC") ||
        !EVP_PKEY_get_group_name(decoded, curve, sizeof curve, NULL) ||
        !name_matches("prime256v1|P-256", curve)) {
        cb_fail(&reading->why, CB_BAD_KEY, "the key is %s, not P-256",
                *curve ? curve : EVP_PKEY_get0_type_name(decoded));
    } else if (!EVP_PKEY_get_bn_param(decoded, OSSL_PKEY_PARAM_PRIV_KEY, &secret)) {
        cb_fail(&reading->why, CB_BAD_KEY, "it is a public key, and signing needs the private one");
    } else {
        reading->key->secret = as_scalar(reading->arena, bytes_of_number(reading->arena, secret));
    }
    return secret != NULL;
}

static bool read_run_options(struct command_job *job) {
    job->take_key_pair = take_secret;
    return true;
}

FAMILY_FORMATS(ecdsa, layouts, NULL, read_run_options);
