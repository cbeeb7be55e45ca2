#include <ctype.h>

#include "harness/formats/syntax.h"

/* Writes the job's fields that the question names: its inputs, its outputs, or both. */
static void write_fields(value_writer *write, void *destination, const struct vector_case *c,
                         const struct job *job, bool inputs, bool outputs) {
    const cb_description d = describe(c->op);
    if (inputs && c->question->key_name && job->key) {
        write(destination, c->question->key_name, job->key->secret);
    }
    for (uint32_t buffer = 0; buffer < CB_BUFFERS; buffer++) {
        for (size_t i = 0; i < d.field_count; i++) {
            if (d.fields[i].buffer == buffer && c->question->names[i] &&
                (is_written(&d.fields[i]) ? outputs : inputs)) {
                write(destination, c->question->names[i], job->fields[i]);
            }
        }
    }
    if (outputs && c->question->write) {
        struct arena arena = {0};
        c->question->write(write, destination, c, job, &arena);
        arena_free(&arena);
    }
}

/* ---- ACVP ------------------------------------------------------------------------------------ */

static void put_hex(void *object, const char *name, cb_bytes bytes) {
    struct arena arena = {0};
    char *text = hex_encode(&arena, bytes);
    for (char *digit = text; *digit; digit++) {
        *digit = (char)toupper((unsigned char)*digit);
    }
    json_object_set_new(object, name, json_string(text));
    arena_free(&arena);
}

static json_t *copy_members(const json_t *from, const char *const *names, size_t count) {
    json_t *copy = json_object();
    for (size_t i = 0; i < count; i++) {
        if (json_member(from, names[i])) {
            json_object_set(copy, names[i], json_member(from, names[i]));
        }
    }
    return copy;
}

static json_t *acvp_test(const json_t *asked, const struct vector_case *c, const struct answer *a) {
    json_t *test = copy_members(asked, (const char *[]){"tcId"}, 1);
    if (a->is_refusal || c->question->accepted) {
        json_object_set_new(test, "testPassed", json_boolean(!a->is_refusal));
    }
    if (!a->checkpoints) {
        write_fields(put_hex, test, c, &a->job, true, !a->is_refusal);
        return test;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < MONTE_CARLO_CHECKPOINTS; i++) {
        json_array_append_new(list, json_object());
        write_fields(put_hex, json_array_get(list, i), c, &a->checkpoints[i], true, true);
    }
    json_object_set_new(test, "resultsArray", list);
    return test;
}

static json_t *acvp_set(const json_t *asked, const struct vector_set *set,
                        const struct answer *answers, size_t *next) {
    static const char *const heading[] = {"vsId", "algorithm", "mode", "revision", "isSample"};
    json_t *answered = copy_members(asked, heading, COUNT_OF(heading)), *groups = json_array();
    const json_t *asked_groups = json_member(asked, "testGroups");
    for (size_t g = 0; g < json_array_size(asked_groups); g++) {
        const json_t *asked_group = json_array_get(asked_groups, g);
        json_t *asked_tests = json_member(asked_group, "tests"), *tests = json_array();
        const struct vector_case *last = NULL;
        for (size_t t = 0; t < json_test_count(asked_tests); t++, ++*next) {
            if (answers[*next].is_given) {
                last = &set->cases[*next];
                json_array_append_new(
                    tests, acvp_test(json_test_at(asked_tests, t), last, &answers[*next]));
            }
        }
        const char *repeats = last ? last->question->group_repeats : NULL;
        json_t *group =
            copy_members(asked_group, (const char *[]){"tgId", repeats}, repeats ? 2 : 1);
        if (last && last->question->write_key && last->job.key) {
            struct arena arena = {0};
            last->question->write_key(put_hex, group, last->job.key, &arena);
            arena_free(&arena);
        }
        json_object_set_new(group, "tests", tests);
        json_array_append_new(groups, group);
    }
    json_object_set_new(answered, "testGroups", groups);
    return answered;
}

static void write_acvp(FILE *stream, const char *text, const struct vector_set *set,
                       const struct answer *answers) {
    json_t *root = json_file_parse("", text, NULL);
    size_t next = 0;
    json_t *response = json_is_array(root) ? json_array() : acvp_set(root, set, answers, &next);
    for (size_t i = 0; i < json_array_size(root); i++) {
        json_t *item = json_array_get(root, i);
        json_array_append_new(response, json_member(item, "testGroups")
                                            ? acvp_set(item, set, answers, &next)
                                            : json_incref(item));
    }
    json_dumpf(response, stream, JSON_INDENT(2));
    (void)fputc('\n', stream);
    json_decref(response);
    json_decref(root);
}

/* ---- CAVP: the request, with each answer after its case -------------------------------------- */

static void print_hex(void *stream, const char *name, cb_bytes bytes) {
    struct arena arena = {0};
    (void)fprintf(stream, "%s = %s\n", name, hex_encode(&arena, bytes));
    arena_free(&arena);
}

static void print_answer(FILE *stream, const struct vector_case *c, const struct answer *a) {
    const char *verdict = a->is_refusal ? c->question->refused : c->question->accepted;
    if (verdict) {
        (void)fprintf(stream, "%s\n", verdict);
    }
    if (!a->checkpoints) {
        write_fields(print_hex, stream, c, &a->job, true, !a->is_refusal);
    }
    for (int i = 0; a->checkpoints && i < MONTE_CARLO_CHECKPOINTS; i++) {
        if (i > 0 || !c->question->key_name) { /* a keyed request is the first one's start */
            (void)fprintf(stream, "\nCOUNT = %d\n", i);
        }
        write_fields(print_hex, stream, c, &a->checkpoints[i], i > 0, true);
    }
}

static void write_cavp(FILE *stream, const char *text, const struct vector_set *set,
                       const struct answer *answers) {
    size_t next = 0;
    for (uint32_t line = 1; *text; line++) {
        const char *end = strchrnul(text, '\n');
        (void)fwrite(text, 1, (size_t)(end - text), stream);
        (void)fputc('\n', stream);
        text = *end ? end + 1 : end;
        for (; next < set->count && set->cases[next].last_line <= line; next++) {
            if (answers[next].is_given) {
                print_answer(stream, &set->cases[next], &answers[next]);
            }
        }
    }
}

void response_write(FILE *stream, const char *text, const struct vector_set *set,
                    const struct answer *answers) {
    (json_start(text) ? write_acvp : write_cavp)(stream, text, set, answers);
}
