/* RSA and modexp, one job at a time.
 *
 * Modexp is driven as an RSA private key without primes ("type 1"), because that has IPP's windowed
 * exponentiation; ippsMontExp goes bit by bit. */
#include "adapter.h"

typedef struct number_key {
    IppsRSAPrivateKeyState *private_key; /* one of these two is set */
    IppsRSAPublicKeyState *public_key;
    Ipp8u *scratch;
    IppsBigNumState *modulus, *exponent, *input, *result;
    uint64_t result_bytes;
    bool unequal_primes;
} number_key;

/* With a spare 64-bit word, because CRT writes as many words as both primes together have. */
static int words_for(uint64_t bytes) {
    return (int)(bytes + 3) / 4 + 2;
}

IppsBigNumState *ipp_new_room(ipp_key *owner, uint64_t bytes) {
    int size = 0;
    if (ippsBigNumGetSize(words_for(bytes), &size) != ippStsNoErr) {
        return NULL;
    }
    IppsBigNumState *number = ipp_allocate(owner, size);
    return ippsBigNumInit(words_for(bytes), number) == ippStsNoErr ? number : NULL;
}

static IppStatus set_number(IppsBigNumState *number, const uint8_t *bytes, uint64_t len) {
    static const Ipp8u zero = 0;
    return len ? ippsSetOctString_BN(bytes, (int)len, number)
               : ippsSetOctString_BN(&zero, 1, number);
}

static IppsBigNumState *new_number(ipp_key *owner, cb_bytes value) {
    IppsBigNumState *number = ipp_new_room(owner, value.len);
    return set_number(number, value.data, value.len) == ippStsNoErr ? number : NULL;
}

int ipp_bit_length(cb_bytes value) {
    for (uint64_t i = 0; i < value.len; i++) {
        if (value.data[i]) {
            return (int)(8 * (value.len - i - 1)) + 32 - __builtin_clz(value.data[i]);
        }
    }
    return 0;
}

static IppStatus add_private_scratch(ipp_key *owner, number_key *key) {
    int size = 0;
    IPP_TRY(ippsRSA_GetBufferSizePrivateKey(&size, key->private_key));
    key->scratch = ipp_allocate(owner, size);
    return key->scratch ? ippStsNoErr : ippStsNoMemErr;
}

static IppStatus prepare_crt(ipp_key *owner, number_key *key, const cb_key_material *material) {
    const int p_bits = ipp_bit_length(material->p);
    const int q_bits = ipp_bit_length(material->q);
    key->unequal_primes = p_bits != q_bits;
    int size = 0;
    IPP_TRY(ippsRSA_GetSizePrivateKeyType2(p_bits, q_bits, &size));
    key->private_key = ipp_allocate(owner, size);
    IPP_TRY(ippsRSA_InitPrivateKeyType2(p_bits, q_bits, key->private_key, size));
    IPP_TRY(
        ippsRSA_SetPrivateKeyType2(new_number(owner, material->p), new_number(owner, material->q),
                                   new_number(owner, material->dp), new_number(owner, material->dq),
                                   new_number(owner, material->qinv), key->private_key));
    return add_private_scratch(owner, key);
}

static IppStatus prepare_secret_power(ipp_key *owner, number_key *key, int n_bits, int d_bits) {
    int size = 0;
    IPP_TRY(ippsRSA_GetSizePrivateKeyType1(n_bits, d_bits, &size));
    key->private_key = ipp_allocate(owner, size);
    IPP_TRY(ippsRSA_InitPrivateKeyType1(n_bits, d_bits, key->private_key, size));
    IPP_TRY(ippsRSA_SetPrivateKeyType1(key->modulus, key->exponent, key->private_key));
    return add_private_scratch(owner, key);
}

static IppStatus prepare_public_power(ipp_key *owner, number_key *key, int n_bits, int e_bits) {
    int size = 0;
    IPP_TRY(ippsRSA_GetSizePublicKey(n_bits, e_bits, &size));
    key->public_key = ipp_allocate(owner, size);
    IPP_TRY(ippsRSA_InitPublicKey(n_bits, e_bits, key->public_key, size));
    IPP_TRY(ippsRSA_SetPublicKey(key->modulus, key->exponent, key->public_key));
    IPP_TRY(ippsRSA_GetBufferSizePublicKey(&size, key->public_key));
    key->scratch = ipp_allocate(owner, size);
    return key->scratch ? ippStsNoErr : ippStsNoMemErr;
}

static cb_bytes exponent_of(cb_op op, const cb_key_material *material) {
    return CB_OP_ALGORITHM(op) == CB_MODEXP ? material->d : material->e;
}

const char *ipp_key_refusal(cb_op op, const cb_key_material *material) {
    const int bits = ipp_bit_length(exponent_of(op, material));
    if (CB_OP_ALGORITHM(op) != CB_RSA_PRIVATE && (bits == 0 || bits > (int)CB_OP_BITS(op))) {
        return "IPP needs an exponent that is neither zero nor longer than the modulus";
    }
    return NULL;
}

IppStatus ipp_prepare_public_key(ipp_key *owner, cb_op op, const cb_key_material *material) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    const cb_bytes exponent = exponent_of(op, material);
    number_key *key = owner->context = ipp_allocate(owner, sizeof *key);
    if (!key) {
        return ippStsNoMemErr;
    }
    key->modulus = new_number(owner, material->n);
    key->exponent = new_number(owner, exponent);
    key->input = ipp_new_room(owner, material->n.len);
    key->result_bytes = material->n.len;
    key->result = ipp_new_room(owner, key->result_bytes);
    if (!key->modulus || !key->exponent || !key->input || !key->result) {
        return ippStsNoMemErr;
    }
    if (algorithm == CB_RSA_PRIVATE) {
        return prepare_crt(owner, key, material);
    }
    return (algorithm == CB_MODEXP ? prepare_secret_power : prepare_public_power)(
        owner, key, (int)CB_OP_BITS(op), ipp_bit_length(exponent));
}

/* With primes of unequal length, and an input shorter than one of them, ippsRSA_Decrypt takes what
 * its result's memory last held as the input's high words, and silently gives a wrong answer. */
static IppStatus clear_result(const number_key *key) {
    int size = 0;
    IPP_TRY(ippsBigNumGetSize(words_for(key->result_bytes), &size));
    memset(key->result, 0, (size_t)size);
    return ippsBigNumInit(words_for(key->result_bytes), key->result);
}

/* The vector code lacks a last subtraction, and gives n for a power that is a multiple of n. */
static IppStatus finish_reduction(const number_key *key) {
    Ipp32u order = 0;
    IPP_TRY(ippsCmp_BN(key->result, key->modulus, &order));
    return order == IPP_IS_LT ? ippStsNoErr : ippsSub_BN(key->result, key->modulus, key->result);
}

IppStatus ipp_run_public_key(cb_task *task) {
    const ipp_key *owner = task->key;
    const number_key *key = owner->context;
    IppsBigNumState *base = key->input;
    IPP_TRY(set_number(base, task->in, task->len));
    if (key->unequal_primes) {
        IPP_TRY(clear_result(key));
    }
    IPP_TRY(key->private_key ? ippsRSA_Decrypt(base, key->result, key->private_key, key->scratch)
                             : ippsRSA_Encrypt(base, key->result, key->public_key, key->scratch));
    if (!owner->shows_faults) {
        IPP_TRY(finish_reduction(key));
    }
    return ippsGetOctString_BN(task->out, (int)key->result_bytes, key->result);
}
