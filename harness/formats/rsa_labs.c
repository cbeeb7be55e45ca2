/* RSA Laboratories' PKCS#1 vectors. Each example is checked in both directions. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "harness/formats/vector_readers.h"

#define HEADER_BYTES 16384

struct example {
    struct record_reader *reader;
    cb_key_material key;
    const cb_key_material *private_key, *public_key;
    cb_bytes message, seed;
    uint32_t line; /* of the message; 0 between examples */
};

bool rsa_labs_recognise(const char *text) {
    for (size_t i = 0; i < HEADER_BYTES && text[i]; i++) {
        if (text[i] == '#' && strncasecmp(text + i + 1 + strspn(text + i + 1, " \t"),
                                          "modulus:", strlen("modulus:")) == 0) {
            return true;
        }
    }
    return false;
}

/* Compares letters and digits only. */
static bool is_label(const char *line, const char *label) {
    for (; *line; line++) {
        if (isalnum((unsigned char)*line) && tolower((unsigned char)*line) != *label++) {
            return false;
        }
    }
    return *label == '\0';
}

static cb_bytes *key_part(struct example *example, const char *line) {
    cb_key_material *key = &example->key;
    const struct {
        const char *label;
        cb_bytes *part;
    } parts[] = {
        {"modulus", &key->n},
        {"publicexponent", &key->e},
        {"exponent", key->e.len ? &key->d : &key->e},
        {"prime1", &key->p},
        {"prime2", &key->q},
        {"primeexponent1", &key->dp},
        {"primeexponent2", &key->dq},
        {"coefficient", &key->qinv},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (is_label(line, parts[i].label)) {
            return parts[i].part;
        }
    }
    return NULL;
}

/* The hex from here up to the next comment. */
static bool read_value(struct record_reader *reader, enum hex_kind kind, cb_bytes *bytes) {
    struct text_lines *lines = &reader->lines;
    const uint32_t first = lines->number + 1;
    const char *text = lines->rest;
    const size_t len = strcspn(text, "#");
    for (size_t i = 0; i < len; i++) {
        lines->number += text[i] == '\n';
    }
    lines->rest += len;
    cb_error error;
    return hex_decode(&reader->set->arena, text, len, kind, bytes, &error) ||
           records_fail(reader, first, "%s", error.message);
}

static bool add(struct example *example, uint32_t algorithm, enum procedure procedure, cb_bytes in,
                cb_bytes out) {
    struct vector_case c = {
        .procedure = procedure,
        .hash = CB_SHA1,
        .key = algorithm == CB_RSA_PRIVATE ? example->private_key : example->public_key,
        .in = in,
        .out = out,
        .in_doubt = example->reader->key_in_doubt,
        .skip = example->reader->subject.other,
    };
    vector_case_size_op(&c, algorithm);
    example->reader->record_line = example->line;
    return record_add_case(example->reader, &c);
}

/* 00 02 seed 00 message */
static cb_bytes encryption_block(struct example *example) {
    const size_t len = 3 + example->seed.len + example->message.len;
    uint8_t *block = arena_alloc(&example->reader->set->arena, len, 1);
    block[1] = 2;
    memcpy(block + 2, example->seed.data, example->seed.len);
    memcpy(block + 3 + example->seed.len, example->message.data, example->message.len);
    return (cb_bytes){block, len};
}

static bool finish_example(struct example *example, bool is_signature) {
    struct record_reader *reader = example->reader;
    if (!example->line || example->key.n.len == 0) {
        return records_fail(reader, reader->lines.number, "the example has no %s",
                            example->line ? "key" : "message");
    }
    if (!example->private_key) {
        example->private_key = vector_set_key(reader->set, example->key);
        example->public_key = vector_set_key(
            reader->set, (cb_key_material){.n = example->key.n, .e = example->key.e});
        reader->group++;
    }
    cb_bytes result;
    if (!read_value(reader, HEX_BYTES, &result) || reader->error_line) {
        return false;
    }
    const cb_bytes message = example->message;
    if (is_signature) {
        return add(example, CB_RSA_PRIVATE, PROCEDURE_PKCS1_SIGN, message, result) &&
               add(example, CB_RSA_PUBLIC, PROCEDURE_PKCS1_VERIFY, result, message);
    }
    return add(example, CB_RSA_PRIVATE, PROCEDURE_PKCS1_DECRYPT, result, message) &&
           (!example->seed.data ||
            add(example, CB_RSA_PUBLIC, PROCEDURE_JOB, encryption_block(example), result));
}

static void drop_unfinished(struct example *example) {
    if (example->line) {
        records_fail(example->reader, example->line, "the example has no signature or encryption");
    }
    records_recover(example->reader);
    example->seed = (cb_bytes){0};
}

static void read_label(struct example *example, const char *line) {
    struct record_reader *reader = example->reader;
    cb_bytes *part = key_part(example, line);
    if (part) {
        if (part == &example->key.n) {
            example->key = (cb_key_material){0};
            reader->key_in_doubt = false;
        }
        example->private_key = NULL;
        reader->key_in_doubt |= !read_value(reader, HEX_NUMBER, part);
    } else if (is_label(line, "message") || is_label(line, "messagetobesigned")) {
        drop_unfinished(example);
        example->line = reader->lines.number;
        read_value(reader, HEX_BYTES, &example->message);
    } else if (is_label(line, "seed")) {
        read_value(reader, HEX_BYTES, &example->seed);
    } else if (is_label(line, "signature") || is_label(line, "encryption")) {
        finish_example(example, is_label(line, "signature"));
        example->line = 0;
        drop_unfinished(example);
    }
}

void rsa_labs_read(struct record_reader *reader) {
    struct example example = {.reader = reader};
    bool titled = false;
    for (char *line; (line = text_next_line(&reader->lines));) {
        if (*line == '#' && line[strlen(line) - 1] == ':') {
            read_label(&example, line);
        } else if (!titled && !example.key.n.data) {
            /* The introduction goes on to mention other schemes. */
            subject_learn_from_words(&reader->subject, line);
            titled = strcasestr(line, "v1.5") != NULL;
        }
    }
    drop_unfinished(&example);
}
