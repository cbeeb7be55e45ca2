/* Hashes in vector files. CAVP and stanzas lay HMAC out in the same way, so that is read here too.
 */
#include "harness/formats/syntax.h"
#include "harness/ops/hash/hashes.h"

static uint64_t digest_length(const struct reader *r) {
    return cb_op_output_length(r->c.op, 0);
}

static void make_chain(struct reader *r) {
    r->c.is_chained = true;
    if (!r->c.job.chained_len && r->c.job.fields[IN].len != digest_length(r)) {
        reader_fail(r, r->line, "the seed is not as long as a digest");
    }
}

static void choose_cavp_op(struct reader *r, bool keyed) {
    const struct hash *hash = hash_of(r->subject.hash);
    const char *other = r->subject.other_hash;
    const uint64_t len = take_count(r, "L", 0);
    /* Several plain hashes have 32 bytes or more. HMAC.rsp has one of each, and names none. */
    const bool length_decides = len && (keyed || (!hash->algorithm && !other && len < 32));
    if (length_decides && !(other && reader_find(r, "MD"))) {
        for (hash = hashes;
             hash->algorithm && cb_op_output_length(CB_OP(hash->algorithm, 0), 0) != len; hash++) {
        }
        other = hash->algorithm ? NULL : "another hash, by its length";
    }
    if (other) {
        reader_skip(r, "%s", other);
    } else if (hash->algorithm) {
        r->c.op = CB_OP(keyed ? hash->hmac : hash->algorithm, 0);
    } else {
        reader_fail(
            r, r->line,
            "neither the header nor the file's name tells the hash; name it, as in --op '%s'",
            keyed ? "hmac-sha256" : "sha256");
    }
}

/* Each Monte Carlo checkpoint starts from the one before it in the file, so it can run alone. */
static void read_cavp(struct reader *r, uint32_t unused) {
    (void)unused;
    const bool keyed = reader_find(r, "Key|Klen");
    const char *answer = reader_find(r, "Mac|Tlen") ? "Mac" : "MD";
    cb_bytes *f = r->c.job.fields;
    if (!r->set->is_request && !reader_find(r, answer)) {
        reader_fail(r, r->line, "the case has no %s", answer);
    }
    choose_cavp_op(r, keyed);
    take_length(r, "Len", 0);
    r->key.secret = keyed ? take_bytes(r, "Key") : r->key.secret;
    if (r->seed.data && !keyed && !reader_find(r, "Msg")) {
        f[IN] = r->seed;
        r->c.in_doubt = r->key_in_doubt;
        make_chain(r);
    } else {
        f[IN] = take_sized(r, "Msg", "Len");
    }
    f[OUT].len = digest_length(r);
    take_answer(r, OUT, answer, "");
    const uint64_t declared = take_count(r, "Tlen", f[OUT].len);
    if (f[OUT].data && f[OUT].len != declared) {
        reader_fail(r, r->last_line, "%s has %llu bytes, but Tlen is %llu", answer,
                    (unsigned long long)f[OUT].len, (unsigned long long)declared);
    }
    f[OUT].len = declared;
    r->c.is_truncated = keyed && strcmp(answer, "Mac") == 0;
    if (r->c.is_chained && f[OUT].data && f[OUT].len == digest_length(r) && reader_is_fine(r)) {
        r->seed = f[OUT];
        r->key_in_doubt = false;
    }
}

static void take_checkpoint(struct reader *r) {
    r->c.job.fields[IN] = r->c.job.fields[OUT];
}

static void read_acvp(struct reader *r, uint32_t algorithm) {
    struct job *job = &r->c.job;
    r->c.op = CB_OP(algorithm, 0);
    if (json_enter(r, "largeMsg", 0)) {
        job->repeat_to = take_length(r, "fullLength", 0);
        job->fields[IN] = take_sized(r, "content", "contentLength");
        if (job->repeat_to > CB_MAX_MESSAGE_BYTES) {
            reader_skip(r, "a message past the limit of 1 GiB");
        } else if (!job->repeat_to || !job->fields[IN].len ||
                   !reader_says(r, "expansionTechnique", "repeating")) {
            reader_fail(r, r->line, "largeMsg is not some content, repeating to a fullLength");
        }
    } else {
        job->fields[IN] = take_sized(r, "msg", "len");
    }
    if (job->repeat_to || !reader_says(r, "testType", "MCT")) {
        take_answer(r, OUT, "md", "");
        return;
    }
    job->chained_len = reader_says(r, "mctVersion", "alternate") ? job->fields[IN].len : 0;
    if (job->chained_len > MAX_CHAINED_BYTES) {
        reader_skip(r, "a Monte Carlo seed past the limit of 8 KiB");
    }
    make_chain(r);
    json_read_checkpoints(r, "md", take_checkpoint);
}

/* OpenSSL's Ncopy and Count multiply the Input before them. Botan states the whole length. */
static void read_repeats(struct reader *r) {
    cb_bytes *in = &r->c.job.fields[IN];
    double total = 0, part = 0;
    for (const struct value *value = r->values; value < r->values + r->count; value++) {
        if (name_matches(STANZA_INPUT, value->name)) {
            const cb_bytes unit = take_bytes(r, STANZA_INPUT);
            if (in->data && !bytes_equal(unit, *in)) {
                reader_skip(r, "several different inputs that repeat");
            }
            *in = unit;
            total += part;
            part = (double)unit.len;
        } else if (name_matches("Ncopy|Count|TotalLength", value->name)) {
            const double factor = (double)take_count(r, "Ncopy|Count|TotalLength", 1);
            part = name_matches("TotalLength", value->name) ? factor : part * factor;
        }
    }
    total += part;
    if (total > (double)CB_MAX_MESSAGE_BYTES) {
        reader_skip(r, "a message past the limit of 1 GiB");
    } else if (total <= (double)in->len) {
        in->len = (uint64_t)total;
    } else if (in->len > 0) {
        r->c.job.repeat_to = (uint64_t)total;
    }
}

void hash_read_stanza(struct reader *r, uint32_t algorithm) {
    r->c.op = CB_OP(algorithm, 0);
    r->c.is_truncated = hash_of(algorithm)->hmac == algorithm;
    r->key.secret = r->c.is_truncated ? take_bytes(r, "Key") : r->key.secret;
    if (reader_find(r, "Ncopy|Count|TotalLength") && reader_find(r, STANZA_INPUT)) {
        read_repeats(r);
    } else {
        r->c.job.fields[IN] = take_joined(r, STANZA_INPUT, true);
    }
    r->c.job.fields[OUT] = take_bytes(r, STANZA_OUTPUT "|Digest");
}

static void read_vec(struct reader *r, uint32_t unused) {
    (void)unused;
    if (take_word(r, "Scheme", "monte-carlo")) {
        make_chain(r);
    }
}

#define LAYOUTS(algorithm, hmac, name, other)                                                      \
    {FORMAT_ACVP, name "/*|" other "/*", read_acvp, algorithm},                                    \
        {FORMAT_STANZAS, name "|" other "|digest" name "|digest" other, hash_read_stanza,          \
         algorithm},

static const struct layout layouts[] = {
    {FORMAT_VEC, "sha*", read_vec, 0},
    {FORMAT_CAVP, "Msg|MD|Seed", read_cavp, 0},
    EACH_HASH(LAYOUTS){0},
};

FAMILY_FORMATS(hash, layouts, NULL, NULL);
