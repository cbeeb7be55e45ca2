/* ML-KEM-768 in vector files. */
#include "harness/ops/kem/ml_kem.h"

#define OTHER_SET "another parameter set of ML-KEM"

static void begin(struct reader *r, uint32_t algorithm, cb_bytes first, cb_bytes second) {
    r->c.op = CB_OP(algorithm, 0);
    memset(r->c.job.fields, 0, sizeof r->c.job.fields);
    r->c.job.fields[0] = first;
    r->c.job.fields[1] = second;
}

static cb_bytes zeros(struct reader *r, size_t len) {
    return (cb_bytes){arena_alloc(r->arena, len, 1), len};
}

static bool take_parameter_set(struct reader *r) {
    return reader_find(r, "parameterSet")
               ? reader_says(r, "parameterSet", "ML-KEM-768") || reader_skip(r, OTHER_SET)
               : reader_fail(r, r->line, "the case has no parameterSet");
}

static cb_bytes take_seed(struct reader *r) {
    const cb_bytes d = take_bytes(r, "d");
    return bytes_join(r->arena, d, take_bytes(r, "z"));
}

/* For a test that must fail. A key of the wrong length does so in the library. */
static void expect_rejection(struct reader *r) {
    const cb_description d = describe(r->c.op);
    const bool fits = field_fits(&d.fields[0], r->c.job.fields[0].len) &&
                      field_fits(&d.fields[1], r->c.job.fields[1].len);
    r->c.status = fits ? CB_REJECTED : CB_BAD_LENGTH;
}

static void read_acvp_keygen(struct reader *r, uint32_t unused) {
    (void)unused;
    if (take_parameter_set(r)) {
        begin(r, CB_ML_KEM_768_KEYGEN, take_seed(r), (cb_bytes){0});
        take_answer(r, KEYGEN_EK, "ek", "");
        take_answer(r, KEYGEN_DK, "dk", "");
    }
}

/* A key is checked by using it, on zeros. */
static void read_acvp(struct reader *r, uint32_t unused) {
    (void)unused;
    const bool encapsulates = reader_says(r, "function", "encapsulation*"),
               checks = reader_says(r, "function", "*KeyCheck");
    if (!take_parameter_set(r) ||
        (!reader_says(r, "function", "??capsulation*") &&
         !reader_fail(r, r->line, "the case has no function that cipherbed knows"))) {
        return;
    }
    if (!encapsulates && !reader_find(r, "dk") && reader_find(r, "d|seed")) {
        reader_skip(r, "a decapsulation key that is given only as its seed");
        return;
    }
    const cb_bytes key = take_bytes(r, encapsulates ? "ek" : "dk");
    begin(r, encapsulates ? CB_ML_KEM_768_ENCAPS : CB_ML_KEM_768_DECAPS, key,
          checks ? zeros(r, encapsulates ? SEED_BYTES : CIPHERTEXT_BYTES)
                 : take_bytes(r, encapsulates ? "m" : "c"));
    if (checks) {
        r->c.is_status_only = true;
        if (take_verdict(r) ||
            (r->set->is_request && key.len != (encapsulates ? EK_BYTES : DK_BYTES))) {
            expect_rejection(r);
        }
    } else if (encapsulates) {
        take_answer(r, ENCAPS_CIPHERTEXT, "c", "");
        take_answer(r, ENCAPS_SECRET, "k", "");
    } else {
        take_answer(r, DECAPS_SECRET, "k", "");
    }
}

/* A test gives ek and m, or dk and c, or a seed. From that come a key pair and, with c, a second
 * case. */
static void read_wycheproof(struct reader *r, uint32_t unused) {
    (void)unused;
    cb_bytes *f = r->c.job.fields;
    if (!take_parameter_set(r)) {
        return;
    }
    const bool is_bad = take_failure(r), encapsulates = reader_find(r, "m");
    if (reader_find(r, "seed")) {
        const cb_bytes seed = take_bytes(r, "seed"),
                       ek = is_bad ? (cb_bytes){0} : take_bytes(r, "ek");
        if (is_bad) {
            reader_skip(r, NEVER_REACHES);
        } else if (seed.len != 2 * (size_t)SEED_BYTES || ek.len != EK_BYTES) {
            reader_fail(r, r->line, "the seed or ek has the wrong length");
        }
        if (!reader_is_fine(r)) {
            return;
        }
        const cb_bytes dk =
            reader_find(r, "dk") ? take_bytes(r, "dk") : dk_of_seed(r->arena, seed, ek);
        begin(r, CB_ML_KEM_768_KEYGEN, seed, ek);
        f[KEYGEN_DK] = dk;
        if (!reader_find(r, "c")) {
            return;
        }
        reader_add(r);
        begin(r, CB_ML_KEM_768_DECAPS, dk, take_bytes(r, "c"));
    } else {
        const cb_bytes key = take_bytes(r, encapsulates ? "ek" : "dk");
        begin(r, encapsulates ? CB_ML_KEM_768_ENCAPS : CB_ML_KEM_768_DECAPS, key,
              take_bytes(r, encapsulates ? "m" : "c"));
    }
    r->c.is_status_only = !encapsulates && !reader_find(r, "K");
    if (is_bad) {
        expect_rejection(r);
    } else if (encapsulates) {
        f[ENCAPS_CIPHERTEXT] = take_bytes(r, "c");
        f[ENCAPS_SECRET] = take_bytes(r, "K");
    } else if (!r->c.is_status_only) {
        f[DECAPS_SECRET] = take_bytes(r, "K");
    }
    if (r->c.status == CB_BAD_LENGTH) {
        reader_skip(r, NEVER_REACHES);
    }
}

/* A known-answer record is four cases; ct_n is a spoilt ciphertext. Kyber and the standard's draft
 * have files of this form too, and derive their keys in another way. */
static void read_known_answers(struct reader *r, uint32_t unused) {
    (void)unused;
    cb_bytes *f = r->c.job.fields;
    if (r->set->is_request || !reader_find(r, "d|z")) {
        reader_skip(r, BY_ITS_FIELDS);
        return;
    }
    const cb_bytes seed = take_seed(r), ek = take_bytes(r, "pk"), dk = take_bytes(r, "sk");
    uint8_t seeds[2 * SEED_BYTES];
    if (ek.len == 800 || ek.len == 1568) {
        reader_skip(r, OTHER_SET);
    } else if (ek.len == EK_BYTES && seed.len == sizeof seeds) {
        expand_seed(seeds, seed.data);
        if (memcmp(seeds, ek.data + VECTOR_BYTES, SEED_BYTES) != 0) {
            reader_skip(r, "another algorithm: a draft of ML-KEM");
        }
    }
    if (!reader_is_fine(r)) {
        return;
    }
    begin(r, CB_ML_KEM_768_KEYGEN, seed, ek);
    f[KEYGEN_DK] = dk;
    reader_add(r);
    begin(r, CB_ML_KEM_768_ENCAPS, ek, take_bytes(r, "msg"));
    const cb_bytes ciphertext = f[ENCAPS_CIPHERTEXT] = take_bytes(r, "ct"),
                   secret = f[ENCAPS_SECRET] = take_bytes(r, "ss");
    reader_add(r);
    begin(r, CB_ML_KEM_768_DECAPS, dk, ciphertext);
    f[DECAPS_SECRET] = secret;
    if (reader_find(r, "ct_n|ss_n")) {
        reader_add(r);
        f[DECAPS_CIPHERTEXT] = take_bytes(r, "ct_n");
        f[DECAPS_SECRET] = take_bytes(r, "ss_n");
    }
}

static const struct layout layouts[] = {
    {FORMAT_VEC, "ml-kem-768-*caps", read_vec_failure, CB_REJECTED},
    {FORMAT_CAVP, "ss|ss_n|ct_n", read_known_answers, 0},
    {FORMAT_ACVP, "mlkem/keygen", read_acvp_keygen, 0},
    {FORMAT_ACVP, "mlkem/encapdecap", read_acvp, 0},
    {FORMAT_WYCHEPROOF, "mlkem/*", read_wycheproof, 0},
    {0},
};

FAMILY_FORMATS(kem, layouts, NULL, NULL);
