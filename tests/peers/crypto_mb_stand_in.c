/* crypto_mb's RSA and modexp on GMP, with the real header's signatures and number formats. */
#include <crypto_mb/cpu_features.h>
#include <crypto_mb/exp.h>
#include <crypto_mb/rsa.h>
#include <gmp.h>
#include <string.h>

#define LANES 8
#define SCRATCH_BYTES 10000

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the header's name */
struct _ifma_rsa_method {
    int bits;
};

static const mbx_RSA_Method methods[] = {{1024}, {2048}, {3072}, {4096}};

int mbx_is_crypto_mb_applicable(int64u cpu_features) {
    (void)cpu_features;
    return 1;
}

MBX_ALGO_INFO mbx_get_algo_info(enum MBX_ALGO algo) {
    (void)algo;
    return MBX_WIDTH_MB8;
}

const mbx_RSA_Method *mbx_RSA_private_crt_Method(int rsaBitsize) {
    return rsaBitsize % 1024 == 0 && rsaBitsize <= 4096 ? &methods[rsaBitsize / 1024 - 1] : NULL;
}

const mbx_RSA_Method *mbx_RSA_pub65537_Method(int rsaBitsize) {
    return mbx_RSA_private_crt_Method(rsaBitsize);
}

int mbx_RSA_Method_BufSize(const mbx_RSA_Method *m) {
    (void)m;
    return SCRATCH_BYTES;
}

static mpz_srcptr words(mpz_t view, const int64u *number, int bits) {
    return mpz_roinit_n(view, (const mp_limb_t *)number, bits / 64);
}

static void write_result(int8u *out, int bits, mpz_t value) {
    const size_t len = (size_t)bits / 8;
    memset(out, 0, len);
    mpz_export(out + len - mpz_sizeinbase(value, 256), NULL, 1, 1, 1, 0, value);
}

mbx_status mbx_rsa_public_mb8(const int8u *const from_pa[8], int8u *const to_pa[8],
                              const int64u *const n_pa[8], int rsaBitlen, const mbx_RSA_Method *m,
                              int8u *pBuffer) {
    if (m->bits != rsaBitlen) {
        return MBX_SET_STS_ALL(MBX_STATUS_MISMATCH_PARAM_ERR);
    }
    memset(pBuffer, 1, SCRATCH_BYTES);
    mpz_t x, n;
    mpz_init(x);
    for (int i = 0; i < LANES; i++) {
        mpz_import(x, (size_t)rsaBitlen / 8, 1, 1, 1, 0, from_pa[i]);
        mpz_powm_ui(x, x, 65537, words(n, n_pa[i], rsaBitlen));
        write_result(to_pa[i], rsaBitlen, x);
    }
    mpz_clear(x);
    return MBX_STATUS_OK;
}

mbx_status mbx_rsa_private_crt_mb8(const int8u *const from_pa[8], int8u *const to_pa[8],
                                   const int64u *const p_pa[8], const int64u *const q_pa[8],
                                   const int64u *const dp_pa[8], const int64u *const dq_pa[8],
                                   const int64u *const iq_pa[8], int rsaBitlen,
                                   const mbx_RSA_Method *m, int8u *pBuffer) {
    if (m->bits != rsaBitlen) {
        return MBX_SET_STS_ALL(MBX_STATUS_MISMATCH_PARAM_ERR);
    }
    memset(pBuffer, 1, SCRATCH_BYTES);
    const int half = rsaBitlen / 2;
    mpz_t x, mod_q, p, q, view;
    mpz_inits(x, mod_q, NULL);
    for (int i = 0; i < LANES; i++) {
        mpz_import(x, (size_t)rsaBitlen / 8, 1, 1, 1, 0, from_pa[i]);
        mpz_powm(mod_q, x, words(view, dq_pa[i], half), words(q, q_pa[i], half));
        mpz_powm(x, x, words(view, dp_pa[i], half), words(p, p_pa[i], half));
        mpz_sub(x, x, mod_q);
        mpz_mul(x, x, words(view, iq_pa[i], half));
        mpz_mod(x, x, p);
        mpz_addmul(mod_q, x, q);
        write_result(to_pa[i], rsaBitlen, mod_q);
    }
    mpz_clears(x, mod_q, NULL);
    return MBX_STATUS_OK;
}

int mbx_exp_BufferSize(int modulusBits) {
    (void)modulusBits;
    return SCRATCH_BYTES;
}

mbx_status mbx_exp_mb8(int64u *const out_pa[8], const int64u *const base_pa[8],
                       const int64u *const exp_pa[8], int exp_bits, const int64u *const mod_pa[8],
                       int mod_bits, int8u *pBuffer, int bufferLen) {
    if (exp_bits > mod_bits || bufferLen < SCRATCH_BYTES) {
        return MBX_SET_STS_ALL(MBX_STATUS_MISMATCH_PARAM_ERR);
    }
    memset(pBuffer, 1, SCRATCH_BYTES);
    mpz_t x, base, d, n;
    mpz_init(x);
    for (int i = 0; i < LANES; i++) {
        mpz_tdiv_r_2exp(x, words(d, exp_pa[i], exp_bits + 63), (mp_bitcnt_t)exp_bits);
        mpz_powm(x, words(base, base_pa[i], mod_bits), x, words(n, mod_pa[i], mod_bits));
        for (int word = 0; word < mod_bits / 64; word++) {
            out_pa[i][word] = mpz_getlimbn(x, word);
        }
    }
    mpz_clear(x);
    return MBX_STATUS_OK;
}
