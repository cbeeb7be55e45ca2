/* Defines the table TIER_KERNELS, for vectors of VEC_BYTES bytes. */
#include "aesni/aes/cbc_decrypt.h"
#include "aesni/aes/cbc_encrypt.h"
#include "aesni/aes/ctr.h"
#include "aesni/aes/ecb.h"
#include "aesni/aes/gcm.h"
#include "aesni/aes/ghash.h"

const struct aes_kernels TIER_KERNELS = {
    .ghash_prepare = ghash_prepare,
    .gcm_prepare = gcm_prepare,
    .ecb_encrypt = ecb_encrypt,
    .ecb_decrypt = ecb_decrypt,
    .cbc_encrypt = cbc_encrypt,
    .cbc_decrypt = cbc_decrypt,
    .ctr = ctr,
    .gcm_encrypt = gcm_encrypt,
    .gcm_decrypt = gcm_decrypt,
    .ghash = ghash,
};
