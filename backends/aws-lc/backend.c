/* AWS-LC's libcrypto, linked statically. RSA and modexp share the openssl backend's code. */
#include <openssl/bn.h>
#include <openssl/err.h>

#include "backends/openssl/bignum.h"
#include "symmetric.h"

static BIGNUM *from_bytes(const uint8_t *bytes, int len, BIGNUM *number) {
    return BN_bin2bn(bytes, (size_t)len, number);
}

static const bignum_calls calls = {
    .BN_CTX_new = BN_CTX_new,
    .BN_CTX_start = BN_CTX_start,
    .BN_CTX_get = BN_CTX_get,
    .BN_CTX_end = BN_CTX_end,
    .BN_CTX_free = BN_CTX_free,
    .BN_MONT_CTX_new = BN_MONT_CTX_new,
    .BN_MONT_CTX_set = BN_MONT_CTX_set,
    .BN_MONT_CTX_free = BN_MONT_CTX_free,
    .BN_bin2bn = from_bytes,
    .BN_bn2binpad = BN_bn2binpad,
    .BN_add = BN_add,
    .BN_mul = BN_mul,
    .BN_nnmod = BN_nnmod,
    .BN_to_montgomery = BN_to_montgomery,
    .BN_mod_mul_montgomery = BN_mod_mul_montgomery,
    .BN_mod_sub = BN_mod_sub,
    .BN_mod_exp = BN_mod_exp,
    .BN_mod_exp_mont = BN_mod_exp_mont,
    .BN_mod_exp_mont_consttime = BN_mod_exp_mont_consttime,
    .BN_mod_exp_mont_consttime_x2 = BN_mod_exp_mont_consttime_x2,
};

static bool is_public_key(cb_op op) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    return algorithm == CB_RSA_PRIVATE || algorithm == CB_RSA_PUBLIC || algorithm == CB_MODEXP;
}

static cb_status outcome(bool succeeded, cb_error *error) {
    if (succeeded) {
        return CB_OK;
    }
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return cb_fail(error, CB_DEVICE_ERROR, "AWS-LC failed: %s", reason ? reason : "no reason");
}

static void free_key(void *instance, cb_op op, void *key) {
    (void)instance;
    if (is_public_key(op)) {
        bignum_release(&calls, key);
    } else {
        symmetric_release(op, key);
    }
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material,
                             void **prepared, cb_error *error) {
    void *key = NULL;
    const bool ready = is_public_key(op) ? bignum_prepare(&calls, op, material, &key)
                                         : symmetric_prepare(op, material->secret, &key);
    if (ready) {
        *prepared = key;
    } else if (key) {
        free_key(instance, op, key);
    }
    return outcome(ready, error);
}

static cb_status run(void *instance, cb_work *work, cb_error *error) {
    (void)instance;
    return outcome(is_public_key(work->op) ? bignum_run(&calls, work) : symmetric_run(work), error);
}

/* Where the AES and carry-less instructions are missing, AWS-LC's AES and GHASH use vector permutes
 * or bitslicing, never tables. The public BIGNUM calls around the exponentiations vary in time. */
static const cb_capability capabilities[] = {
    CB_CAP_AES_UNAUTHENTICATED(CB_CAP_CONSTANT_TIME),
    CB_CAP_AES(CB_AES_GCM_ENC, CB_CAP_CONSTANT_TIME),
    CB_CAP_AES(CB_AES_GCM_DEC, CB_CAP_CONSTANT_TIME | CB_CAP_COMPARES_TAG),
    CB_CAP_HASH(CB_SHA1, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_SHA256, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_HMAC_SHA1, CB_CAP_CONSTANT_TIME),
    CB_CAP_HASH(CB_HMAC_SHA256, CB_CAP_CONSTANT_TIME),
    CB_CAP_RSA(CB_RSA_PRIVATE, 0),
    CB_CAP_RSA(CB_RSA_PUBLIC, 0),
    CB_CAP_MODEXP(0),
};

static const cb_fact facts[] = {
    {"library", "AWS-LC " AWSLC_VERSION_NUMBER_STRING},
    {"rsa", "bare: no blinding or fault check"},
};

static cb_status open_aws_lc(const cb_option *options, uint64_t option_count, cb_info *info,
                             void **instance, cb_error *error) {
    (void)options;
    (void)option_count;
    (void)instance;
    (void)error;
    info->capabilities = capabilities;
    info->capability_count = CB_COUNT(capabilities);
    info->facts = facts;
    info->fact_count = CB_COUNT(facts);
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,   .name = "aws-lc",           .summary = "AWS-LC's libcrypto",
    .open = open_aws_lc, .prepare_key = prepare_key, .free_key = free_key,
    .run = run,
};
