/* What the host and the kernels agree on. A launch sees one buffer, the arena:
 *
 *     AES table | keys | tiles | jobs | data | output | scratch
 *
 * Places and lengths are counted in quads of 16 bytes unless they say otherwise. Words are
 * little-endian, and so is the order of a big number's words. */
#ifndef GPU_KERNELS_LAYOUT_H
#define GPU_KERNELS_LAYOUT_H

#ifndef __OPENCL_VERSION__
#include "portable.h"
#endif

enum {
    WARP = 32,
    /* The data is cut into tiles of this size. `tiles` lists the job at the start of each. */
    TILE_QUADS = 32,

    AES_THREADS = 512,
    AES_CUDA_TABLE_BYTES = 65536,
    FLOW_THREADS = 128, /* of kernels with a thread for each message or number */

    /* A GHASH key is H^(2^i) / x for each i below this. GCM's round keys follow it. */
    GHASH_POWERS = 28,

    MAX_NUMBER_WORDS = 128,
    WINDOW_BITS = 4,
    SPREAD_LIMBS = 8, /* words of a number in each thread */
    SPREAD_CUDA_THREADS = 64,
    CLNW_BITS = 5,
    CLNW_DIGIT_BITS = 8,            /* a step is (squarings << this) | the odd digit, or 0 */
    CRT_SCRATCH_NUMBERS = 5 + 1,    /* for each exponentiation */
    SERIAL_SCRATCH_NUMBERS = 5 + 16 /* likewise, with a table of powers */
};

typedef struct gpu_plan {
    u32 table, tiles, jobs, data, output, scratch; /* places in the arena */
    u32 job_count;
    u32 data_quads;
    u32 rounds;     /* AES */
    u32 hashes_ivs; /* GHASH: this launch makes GCM's first counters instead of its tags */
    u32 keyed;      /* SHA: it is HMAC */

    /* Exponentiation, in place, of job_count * moduli numbers at `output`. */
    u32 moduli; /* for each job: 2 with CRT, else 1 */
    u32 words;  /* of every number; R is 2^(32 * words) */
    u32 window_bits;
    u32 windows;       /* at least 2 */
    u32 empty_windows; /* public exponents only: bit i says that window i is zero in all of them */
} gpu_plan;

/* A job's data is quads `first` to `end` of the data, and is never empty. For GCM they are
 *
 *     first: an IV not of 12 bytes, and its length | aad: the AAD | text: the text | the lengths
 *
 * each padded with zeros. For everything else, first = aad = text. */
typedef struct gpu_job {
    /* AES and GHASH: the IV, and the tag or hash. SHA: the state, before and after. */
    quad value[2];
    u32 key; /* a place in the arena */
    u32 first, end;
    u32 text_bytes;
    u32 aad, text;
    u32 unused[2];
} gpu_job;

/* An odd modulus with its exponent. Three numbers follow (see below), then the exponent's words,
 * or for `rsa=sslshader` its steps. An RSA private key is p's record, q's, and qinv * R mod p. */
typedef struct gpu_modulus {
    u32 negated_inverse; /* -1/n mod 2^32 */
    u32 exponent_words;
    u32 quads;      /* from this record to whatever follows it */
    u32 odd_powers; /* how many the steps use, at least 1 */
} gpu_modulus;

enum {
    MODULUS_N,
    MODULUS_ONE,   /* R mod n */
    MODULUS_ENTRY, /* takes an input to Montgomery form: R^2 mod n, or R^3 after crt_split */
    MODULUS_EXPONENT
};

#endif
