/* Our own .vec files, which can state any job. docs/conformance.md describes them. */
#include "harness/formats/syntax.h"

#define MAX_BATCHES 1000

/* What the limits count, in a file. */
struct totals {
    uint64_t repeated_bytes;
    size_t batches, cases_in_batch;
    uint32_t batch_group;
};

const char *vec_names(struct arena *arena) {
    const char *names = "Case|Scheme|InPlace|Offset|Submit|Fails";
    for (uint32_t index = 0; cb_op_at(index); index++) {
        const cb_description d = describe(cb_op_at(index));
        for (size_t i = 0; i < CB_MAX_FIELDS + CB_KEY_PARTS; i++) {
            const char *name = i < CB_MAX_FIELDS ? d.fields[i].name : d.key[i - CB_MAX_FIELDS].name;
            names = name && !name_matches(names, name) ? arena_printf(arena, "%s|%s", names, name)
                                                       : names;
        }
    }
    return names;
}

/* Hex, or "hex ... N": those bytes over and over, to a length of N. An absent value is empty.
 * Where there is a `repeat_to`, the repeating is left to the worker. */
static cb_bytes take_repeating(struct reader *r, const char *name, uint64_t *repeat_to) {
    struct totals *totals = r->memory;
    struct value *value = reader_find(r, name);
    char *dots = value ? strstr(value->text, "...") : NULL;
    if (!dots) {
        return value ? take_bytes(r, name) : (cb_bytes){0};
    }
    *dots = '\0';
    const cb_bytes unit = take_bytes(r, name);
    value->text = text_trim(dots + 3);
    const uint64_t len = take_count(r, name, 0);
    if (unit.len == 0) {
        reader_fail(r, value->line, "there are no bytes to repeat");
    } else if (repeat_to && len > unit.len && len <= CB_MAX_MESSAGE_BYTES) {
        *repeat_to = len;
    } else if (totals->repeated_bytes + len > CB_MAX_MESSAGE_BYTES) {
        reader_fail(r, value->line, "repeated values pass the limit of 1 GiB a file");
    } else {
        totals->repeated_bytes += len;
        uint8_t *data = arena_alloc(r->arena, len, 1);
        for (uint64_t i = 0; i < len; i++) {
            data[i] = i < unit.len ? unit.data[i] : data[i - unit.len];
        }
        return (cb_bytes){data, len};
    }
    return unit;
}

static void refuse(struct reader *r, const char *name, const char *allowed) {
    const struct value *value = reader_find(r, name);
    reader_fail(r, value->line, "%s cannot be \"%.40s\" here: %s", name, value->text, allowed);
}

/* How the job is run. */
static void read_placement(struct reader *r) {
    struct totals *totals = r->memory;
    struct job *job = &r->c.job;
    job->in_place = take_word(r, "InPlace", "yes");
    r->c.is_placed = job->in_place || take_word(r, "InPlace", "no");
    const uint64_t offset = take_count(r, "Offset", 0), submission = take_count(r, "Submit", 0);
    job->alignment = (struct alignment){reader_find(r, "Offset") != NULL, (uint32_t)offset};
    job->submission = (uint32_t)submission;
    r->c.in_batch = reader_find(r, "Batch") != NULL;
    if (offset > MAX_OFFSET) {
        refuse(r, "Offset", "it is 0 to 63");
    }
    if (reader_find(r, "Submit") &&
        (!r->c.in_batch || !submission || submission > MAX_BATCH_CASES)) {
        refuse(r, "Submit", "it is 1 to 2048, within a [Batch]");
    }
    if (r->c.in_batch && totals->batch_group != r->group) {
        *totals = (struct totals){totals->repeated_bytes, totals->batches + 1, 0, r->group};
    }
    if (r->c.in_batch &&
        (totals->batches > MAX_BATCHES || ++totals->cases_in_batch > MAX_BATCH_CASES)) {
        reader_fail(r, r->line, "past the limit of %d batches in a file, each of %d cases",
                    MAX_BATCHES, MAX_BATCH_CASES);
    }
}

static void read_fields(struct reader *r, const cb_description *d) {
    const bool may_repeat = takes_message(d->fields) && cb_op_output_length(r->c.op, 0) > 0 &&
                            !reader_find(r, "Scheme");
    for (size_t i = 0; i < d->field_count; i++) {
        const cb_field *field = &d->fields[i];
        if (!reader_find(r, field->name) &&
            (field->buffer == CB_BUFFER_IN ||
             (field->buffer == CB_BUFFER_OUT && !reader_find(r, "Fails")))) {
            reader_fail(r, r->line, "the case has no %s", field->name);
        }
        r->c.job.fields[i] =
            take_repeating(r, field->name, i == IN && may_repeat ? &r->c.job.repeat_to : NULL);
        if (field->buffer == CB_BUFFER_TAG && !is_written(field) &&
            take_word(r, "Fails", "authentication")) {
            r->c.status = CB_AUTH_FAILED;
        }
    }
    /* A key that the operation ignores would have a right answer called wrong. */
    const struct value *ignored = d->key[KEY_SECRET].name ? NULL : reader_find(r, "Key");
    if (ignored) {
        reader_note(r, ignored->line, "the operation takes no Key");
    }
    r->c.in_doubt = ignored || (takes_key(d->key) && r->key_in_doubt);
}

void vec_read_record(struct reader *r, const char *names, bool has_case) {
    r->memory = r->memory ? r->memory : arena_alloc(r->arena, 1, sizeof(struct totals));
    if (reader_find(r, "Key")) {
        const cb_bytes secret = take_repeating(r, "Key", NULL);
        r->key.secret = r->error_line && !secret.len ? (cb_bytes){0} : secret;
        r->key_in_doubt &= r->error_line != 0;
    }
    for (const struct value *value = r->values; value < r->values + r->count; value++) {
        if (!value->in_section && !name_matches(names, value->name)) {
            reader_fail(r, value->line, "unknown field \"%.40s\"",
                        *value->name == '!' ? value->text : value->name);
            r->key_in_doubt = true; /* it may be a misspelt Key */
        }
    }
    cb_error error;
    const struct value *op = reader_find(r, "Op");
    if (!has_case || (cb_op_parse(op->text, &r->c.op, &error) != CB_OK &&
                      !reader_fail(r, op->line, "%s", error.message))) {
        return;
    }
    const cb_description d = describe(r->c.op);
    cb_op_name(r->c.op, r->algorithm);
    read_placement(r);
    read_fields(r, &d);
    reader_dispatch(r);
    if (r->c.is_chained && r->c.in_batch) {
        refuse(r, "Scheme", "it cannot be part of a [Batch]");
    }
    for (const struct value *value = r->values; value < r->values + r->count; value++) {
        if (value->used || value->in_section) {
            continue;
        }
        if (name_matches("Scheme|Fails|InPlace", value->name)) {
            refuse(r, value->name, "the manual's page on conformance lists what it can be");
        } else if (*value->text && !name_matches("Case", value->name)) {
            reader_fail(r, value->line, "%s takes no %s", r->algorithm, value->name);
        }
    }
}

static void print_value(FILE *stream, const char *name, cb_bytes bytes, uint64_t repeat_to) {
    struct arena arena = {0};
    (void)fprintf(stream, "%s =%s%s%s\n", name, bytes.len ? " " : "", hex_encode(&arena, bytes),
                  repeat_to ? arena_printf(&arena, " ... %llu", (unsigned long long)repeat_to)
                            : "");
    arena_free(&arena);
}

static void print_case(FILE *stream, const cb_description *d, const struct vector_case *c) {
    (void)fprintf(stream, "InPlace = %s\n", c->job.in_place ? "yes" : "no");
    if (c->job.alignment.from_start) {
        (void)fprintf(stream, "Offset = %u\n", (unsigned)c->job.alignment.offset);
    }
    if (c->job.submission) {
        (void)fprintf(stream, "Submit = %u\n", (unsigned)c->job.submission);
    }
    for (size_t i = 0; i < d->field_count; i++) {
        if (c->status == CB_OK || !is_written(&d->fields[i])) {
            print_value(stream, d->fields[i].name, c->job.fields[i],
                        i == IN ? c->job.repeat_to : 0);
        }
    }
    if (c->status != CB_OK) {
        (void)fprintf(stream, "Fails = %s\n",
                      c->status == CB_AUTH_FAILED ? "authentication"
                      : c->status == CB_REJECTED  ? "rejection"
                                                  : "range");
    }
}

void vec_write_batch(FILE *stream, const struct vector_case *const *cases, size_t count) {
    const cb_description d = describe(cases[0]->op);
    char name[CB_OP_NAME_SIZE];
    (void)fprintf(stream, "[Op = %s]\n[Batch]\n", cb_op_name(cases[0]->op, name));
    for (size_t i = 0; i < count; i++) {
        const cb_key_material *key = cases[i]->job.key;
        (void)fprintf(stream, "\nCase = job %zu of %zu\n", i + 1, count);
        for (size_t part = 0; part < CB_KEY_PARTS && key && (!i || key != cases[i - 1]->job.key);
             part++) {
            if (d.key[part].name && (part == KEY_SECRET || key_part(key, part)->len)) {
                print_value(stream, d.key[part].name, *key_part(key, part), 0);
            }
        }
        print_case(stream, &d, cases[i]);
    }
}
