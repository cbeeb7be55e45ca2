#include "harness/formats/response.h"

#include <ctype.h>
#include <string.h>

#include "harness/formats/json_file.h"

static bool decrypts(cb_op op) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    return algorithm == CB_AES_ECB_DEC || algorithm == CB_AES_CBC_DEC ||
           algorithm == CB_AES_GCM_DEC;
}

/* ---- ACVP ------------------------------------------------------------------------------------ */

static void put_hex(json_t *object, const char *name, cb_bytes bytes) {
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

static json_t *acvp_checkpoints(const struct vector_case *c, const struct checkpoint *points) {
    json_t *list = json_array();
    for (const struct checkpoint *p = points; p < points + MONTE_CARLO_CHECKPOINTS; p++) {
        json_t *entry = json_object();
        if (op_is_sha(c->op)) {
            put_hex(entry, "md", p->out);
        } else {
            put_hex(entry, "key", p->key);
            if (p->iv.len > 0) {
                put_hex(entry, "iv", p->iv);
            }
            put_hex(entry, "pt", decrypts(c->op) ? p->out : p->in);
            put_hex(entry, "ct", decrypts(c->op) ? p->in : p->out);
        }
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *acvp_test(const json_t *asked, const struct vector_case *c, const struct answer *a) {
    json_t *test = copy_members(asked, (const char *[]){"tcId"}, 1);
    if (a->is_refusal || (op_is_rsa(c->op) && !c->key_is_ours) ||
        (decrypts(c->op) && !c->answer_name)) {
        json_object_set_new(test, "testPassed", json_boolean(!a->is_refusal));
    }
    if (a->checkpoints) {
        json_object_set_new(test, "resultsArray", acvp_checkpoints(c, a->checkpoints));
    } else if (!a->is_refusal && c->answer_name) {
        put_hex(test, c->answer_name, a->out);
    }
    if (c->iv_is_ours) {
        put_hex(test, "iv", c->iv);
    }
    if (CB_OP_ALGORITHM(c->op) == CB_AES_GCM_ENC) {
        put_hex(test, "tag", a->tag);
    }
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
        const bool states_size = last && op_is_rsa(last->op) && last->answer_name &&
                                 strcmp(last->answer_name, "pt") == 0;
        json_t *group =
            copy_members(asked_group, (const char *[]){"tgId", "modulo"}, 1 + states_size);
        if (last && last->key_is_ours && last->key) {
            put_hex(group, "n", last->key->n);
            put_hex(group, "e", last->key->e);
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

static void print_hex(FILE *stream, const char *name, cb_bytes bytes) {
    struct arena arena = {0};
    (void)fprintf(stream, "%s = %s\n", name, hex_encode(&arena, bytes));
    arena_free(&arena);
}

static void print_checkpoints(FILE *stream, const struct vector_case *c,
                              const struct checkpoint *points) {
    for (int i = 0; i < MONTE_CARLO_CHECKPOINTS; i++) {
        if (i > 0 || op_is_sha(c->op)) {
            (void)fprintf(stream, "\nCOUNT = %d\n", i);
        }
        if (i > 0 && !op_is_sha(c->op)) {
            print_hex(stream, "KEY", points[i].key);
            if (points[i].iv.len > 0) {
                print_hex(stream, "IV", points[i].iv);
            }
            print_hex(stream, decrypts(c->op) ? "CIPHERTEXT" : "PLAINTEXT", points[i].in);
        }
        print_hex(stream, c->answer_name, points[i].out);
    }
}

static void print_answer(FILE *stream, const struct vector_case *c, const struct answer *a) {
    if (a->checkpoints) {
        print_checkpoints(stream, c, a->checkpoints);
        return;
    }
    if (c->procedure == PROCEDURE_PKCS1_VERIFY) {
        (void)fprintf(stream, "Result = %s\n", a->is_refusal ? "F" : "P");
        return;
    }
    if (c->iv_is_ours) {
        print_hex(stream, "IV", c->iv);
    }
    if (strcmp(c->answer_name, "k") == 0) {
        (void)fprintf(stream, "Result = %s\n", a->is_refusal ? "Fail" : "Pass");
    } else if (a->is_refusal) {
        (void)fputs(op_is_rsa(c->op) ? "S = FAIL\n" : "FAIL\n", stream);
    }
    if (!a->is_refusal) {
        print_hex(stream, c->answer_name, a->out);
    }
    if (CB_OP_ALGORITHM(c->op) == CB_AES_GCM_ENC) {
        print_hex(stream, "Tag", a->tag);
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
