/* X25519 and P-256's key agreement in vector files, and NIST's tests of P-256's keys. */
#include "harness/ops/ecdh/curve.h"

#define OTHER_ENCODING "an encoding of a point that no backend sees"

/* A file's names for the values of one agreement. "Own" is the side under test. */
struct names {
    const char *secret, *own_x, *own_y, *peer_x, *peer_y, *shared, *hashed;
};

static void begin_p256(struct reader *r, cb_bytes scalar, cb_bytes peer) {
    r->c.op = CB_OP(peer.data ? CB_P256_ECDH : CB_P256_BASE, 0);
    r->c.job.fields[SCALAR] = scalar;
    r->c.job.fields[PEER] = peer;
}

/* ---- Key pairs */

/* A point is valid if it can be multiplied by 1. */
static void read_key_check(struct reader *r, uint32_t unused) {
    (void)unused;
    if (take_curve(r, "curve")) {
        const cb_bytes point = take_point(r, "Qx", "Qy");
        begin_p256(r, as_scalar(r->arena, (cb_bytes){&(uint8_t){1}, 1}), point);
        r->c.job.fields[OUT] = point_x(point);
        r->c.status = take_verdict(r) ? CB_REJECTED : CB_OK;
    }
}

static void write_key_pair(value_writer *write, void *destination, const struct vector_case *c,
                           const struct job *done, struct arena *arena) {
    (void)c, (void)arena;
    write(destination, "qx", point_x(done->fields[OUT]));
    write(destination, "qy", point_y(done->fields[OUT]));
}

static void read_key_pair(struct reader *r, uint32_t unused) {
    (void)unused;
    if (!take_curve(r, "curve")) {
        return;
    }
    if (r->set->is_request && r->format == FORMAT_ACVP) {
        begin_p256(r, secret_scalar(r->arena), (cb_bytes){0});
        r->question = (struct question){.names[SCALAR] = "d", .write = write_key_pair};
    } else if (r->set->is_request) {
        take_answer(r, OUT, "Qx", ""); /* which refuses it */
    } else {
        begin_p256(r, take_scalar(r, "d"), (cb_bytes){0});
        r->c.job.fields[OUT] = take_point(r, "Qx", "Qy");
    }
}

static void read_cavp_key(struct reader *r, uint32_t unused) {
    (reader_find(r, "d") ? read_key_pair : read_key_check)(r, unused);
}

/* ---- NIST's agreements */

struct agreement {
    const struct names *names;
    const char *hash; /* of the shared secret, or NULL */
};

static void write_agreement(value_writer *write, void *destination, const struct vector_case *c,
                            const struct job *done, struct arena *arena) {
    const struct agreement *a = c->question->detail;
    const cb_bytes own = curve_multiply(arena, done->fields[SCALAR], NULL);
    write(destination, a->names->own_x, point_x(own));
    write(destination, a->names->own_y, point_y(own));
    write(destination, a->hash ? a->names->hashed : a->names->shared,
          a->hash ? digest_named(arena, a->hash, done->fields[OUT]) : done->fields[OUT]);
}

/* The backend makes the secret. If a file gives its hash, or calls it wrong, libcrypto says what it
 * is. */
static void read_agreement(struct reader *r, struct agreement a, bool has_verdict) {
    const struct names *names = a.names;
    if (!r->set->is_request && !reader_find(r, names->secret) && r->format == FORMAT_ACVP) {
        reader_skip(r, NO_KEY_GIVEN);
    } else if (a.hash && !digest_named(r->arena, a.hash, (cb_bytes){0}).data) {
        reader_skip(r, "another hash: %.40s", a.hash);
    }
    const cb_bytes peer = take_point(r, names->peer_x, names->peer_y);
    if (r->set->is_request && !has_verdict) {
        take_answer(r, OUT, names->shared, "");
        begin_p256(r, secret_scalar(r->arena), peer);
        r->question = (struct question){.write = write_agreement,
                                        .detail = arena_copy(r->arena, &a, sizeof a)};
        return;
    }
    const cb_bytes scalar = take_scalar(r, names->secret);
    const cb_bytes own =
        reader_find(r, names->own_x) ? take_point(r, names->own_x, names->own_y) : (cb_bytes){0};
    const cb_bytes given = a.hash ? take_bytes(r, names->hashed) : take_scalar(r, names->shared);
    const bool is_bad = has_verdict && take_verdict(r);
    if (!reader_is_fine(r)) {
        return;
    }
    cb_bytes shared = given;
    if (a.hash || is_bad || r->set->is_request) {
        const cb_bytes product = curve_multiply(r->arena, scalar, &peer);
        shared = point_x(product);
        const bool agrees =
            product.data &&
            bytes_equal(a.hash ? digest_named(r->arena, a.hash, shared) : shared, given) &&
            (!own.data || bytes_equal(own, curve_multiply(r->arena, scalar, NULL)));
        /* Where the file's verdict is wrong, the case expects a refusal that will not come. */
        r->c.status = !product.data && is_bad ? CB_REJECTED
                      : agrees == is_bad      ? CB_AUTH_FAILED
                                              : CB_OK;
        r->question.is_verdict = true;
    }
    if (own.data && !is_bad && !r->set->is_request) {
        begin_p256(r, scalar, (cb_bytes){0});
        r->c.job.fields[OUT] = own;
        reader_add(r);
    }
    begin_p256(r, scalar, peer);
    r->c.job.fields[OUT] = shared;
}

static void read_cavp_primitive(struct reader *r, uint32_t unused) {
    static const struct names names = {"dIUT", "QIUTx", "QIUTy", "QCAVSx", "QCAVSy", "ZIUT", NULL};
    (void)unused;
    if (take_curve(r, "")) {
        read_agreement(r, (struct agreement){&names, NULL}, false);
    }
}

/* A title such as "EC - SHA256" names a set of curves, of which only P-256 has coordinates this
 * long. */
static void read_cavp_validity(struct reader *r, uint32_t unused) {
    static const struct names names = {"dsIUT|deIUT",     "QsIUTx|QeIUTx",   "QsIUTy|QeIUTy",
                                       "QsCAVSx|QeCAVSx", "QsCAVSy|QeCAVSy", "Z",
                                       "CAVSHashZZ"};
    (void)unused;
    const char *title = take_text(r, TITLE);
    if (!name_matches("EC - *", title) || take_number(r, names.peer_x).len > SCALAR_BYTES + 1) {
        reader_skip(r, OTHER_CURVE);
    } else if (!reader_find(r, names.secret) ||
               (reader_find(r, "QsCAVSx") && reader_find(r, "QeCAVSx")) ||
               (reader_find(r, "dsIUT") && reader_find(r, "deIUT"))) {
        reader_skip(r, reader_find(r, names.secret) ? "a scheme with two keys on one side"
                                                    : NO_KEY_GIVEN);
    } else {
        read_agreement(r,
                       (struct agreement){
                           &names, reader_find(r, names.hashed) ? title + strlen("EC - ") : NULL},
                       true);
    }
}

static void read_acvp_primitive(struct reader *r, uint32_t unused) {
    static const struct names names = {"privateIut",    "publicIutX", "publicIutY", "publicServerX",
                                       "publicServerY", "z",          NULL};
    (void)unused;
    if (take_curve(r, "curve")) {
        read_agreement(r, (struct agreement){&names, NULL}, false);
    }
}

#define KEYS(own, peer)                                                                            \
    {own "PrivateIut",                                                                             \
     own "PublicIutX",                                                                             \
     own "PublicIutY",                                                                             \
     peer "PublicServerX",                                                                         \
     peer "PublicServerY",                                                                         \
     "z",                                                                                          \
     "hashZ"}

static void read_acvp_ssc(struct reader *r, uint32_t unused) {
    static const struct names names[] = {KEYS("ephemeral", "ephemeral"), KEYS("static", "static"),
                                         KEYS("ephemeral", "static"), KEYS("static", "ephemeral")};
    (void)unused;
    if (!take_curve(r, "domainParameterGenerationMode")) {
        return;
    }
    if (!reader_says(r, "scheme", "ephemeralUnified|staticUnified|onePassDh")) {
        reader_skip(r, "a scheme with two keys on one side");
        return;
    }
    const size_t scheme = reader_says(r, "scheme", "onePassDh")
                              ? 2 + reader_says(r, "kasRole", "responder")
                              : reader_says(r, "scheme", "static*");
    const char *hash = take_text(r, "hashFunctionZ");
    read_agreement(r,
                   (struct agreement){&names[scheme], *hash && !name_matches("none", hash)
                                                          ? arena_printf(r->arena, "%s", hash)
                                                          : NULL},
                   reader_says(r, "testType", "VAL"));
}

/* ---- Other files */

static void read_x25519(struct reader *r, uint32_t is_wycheproof) {
    static const uint8_t zeros[32];
    cb_bytes *f = r->c.job.fields;
    f[SCALAR] = take_bytes(r, is_wycheproof ? "private" : "INPUT_SCALAR");
    if (is_wycheproof ? !reader_says(r, "curve", "curve25519") : f[SCALAR].len == 56) {
        reader_skip(r, OTHER_CURVE);
    }
    f[PEER] = take_bytes(r, is_wycheproof ? "public" : "INPUT_U");
    take_answer(r, OUT, is_wycheproof ? "shared" : "OUTPUT_U", "");
    r->c.op = CB_OP(CB_X25519, 0);
    r->c.status =
        take_failure(r) || bytes_equal(f[OUT], (cb_bytes){zeros, 32}) ? CB_REJECTED : CB_OK;
    if (r->c.status && (f[SCALAR].len != 32 || f[PEER].len != 32)) {
        reader_skip(r, NEVER_REACHES);
    }
}

static void read_wycheproof_p256(struct reader *r, uint32_t is_wrapped) {
    /* What comes before the point in a SubjectPublicKeyInfo that names P-256. */
    static const char wrapping[] = "3059301306072a8648ce3d020106082a8648ce3d030107034200";
    if (!take_curve(r, "curve")) {
        return;
    }
    const size_t before = is_wrapped ? strlen(wrapping) / 2 : 0;
    const cb_bytes key = take_bytes(r, "public");
    if (key.len != before + POINT_BYTES || key.data[before] != UNCOMPRESSED ||
        strncmp(hex_encode(r->arena, key), wrapping, 2 * before) != 0) {
        reader_skip(r, OTHER_ENCODING);
        return;
    }
    begin_p256(r, take_scalar(r, "private"), (cb_bytes){key.data + before, POINT_BYTES});
    r->c.status = take_failure(r) ? CB_REJECTED : CB_OK;
    take_answer(r, OUT, "shared", "");
}

static const struct layout layouts[] = {
    {FORMAT_VEC, "x25519|p256-*", read_vec_failure, CB_REJECTED},
    {FORMAT_CAVP, "Qx|Qy", read_cavp_key, 0},
    {FORMAT_CAVP, "QCAVS?", read_cavp_primitive, 0},
    {FORMAT_CAVP, "Q?CAVS?", read_cavp_validity, 0},
    {FORMAT_CAVP, "INPUT_SCALAR|INPUT_U", read_x25519, false},
    {FORMAT_ACVP, "ecdsa/keyver", read_key_check, 0},
    {FORMAT_ACVP, "ecdsa/keygen", read_key_pair, 0},
    {FORMAT_ACVP, "kasecc/cdhcomponent", read_acvp_primitive, 0},
    {FORMAT_ACVP, "kaseccssc/*", read_acvp_ssc, 0},
    {FORMAT_WYCHEPROOF, "xdh/xdhcomp", read_x25519, true},
    {FORMAT_WYCHEPROOF, "ecdh/ecdhecpointtest", read_wycheproof_p256, false},
    {FORMAT_WYCHEPROOF, "ecdh/ecdhtest", read_wycheproof_p256, true},
    {0},
};

FAMILY_FORMATS(ecdh, layouts, NULL, NULL);
