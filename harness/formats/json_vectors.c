#include "harness/formats/json_vectors.h"

#include <cipherbed/backend.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define TITLE_LINES 20

const char *json_start(const char *text) {
    for (int line = 0; line < TITLE_LINES; line++) {
        text += strspn(text, " \t\n");
        if (*text == '{' || (*text == '[' && text[1 + strspn(text + 1, " \t\n")] == '{')) {
            return text;
        }
        text += strcspn(text, *text == '#' ? "\n" : "\n=");
        if (*text != '\n') {
            break;
        }
    }
    return NULL;
}

json_t *json_member(const json_t *object, const char *name) {
    json_t *exact = json_object_get(object, name), *mutable = (json_t *)object;
    int tries = 64; /* no test has more members, and a search for each test must stay short */
    for (void *at = json_object_iter(mutable); at && !exact && tries-- > 0;
         at = json_object_iter_next(mutable, at)) {
        exact = strcasecmp(json_object_iter_key(at), name) == 0 ? json_object_iter_value(at) : NULL;
    }
    return json_is_null(exact) ? NULL : exact;
}

/* The sets in a file, which is one set or an array of them with other things. Release the list. */
static json_t *json_sets(json_t *root) {
    json_t *sets = json_array();
    for (size_t i = 0; i < (json_is_array(root) ? json_array_size(root) : 1); i++) {
        json_t *set = json_is_array(root) ? json_array_get(root, i) : root;
        if (json_member(set, "testGroups")) {
            json_array_append(sets, set);
        }
    }
    return sets;
}

static void pass_next_test(struct json_reader *reader, const json_t *test) {
    static const char mark[] = "\"tcId\"";
    for (reader->line += !reader->line; json_member(test, "tcId") && *reader->text;
         reader->text++) {
        reader->line += *reader->text == '\n';
        if (*reader->text == '"' && strncasecmp(reader->text, mark, strlen(mark)) == 0) {
            reader->text++;
            return;
        }
    }
}

static long long id_of(const struct json_reader *reader, enum scope scope, const char *name) {
    const json_t *id = json_member(reader->scopes[scope], name);
    return json_is_string(id) ? strtoll(json_string_value(id), NULL, 10)
                              : llround(json_number_value(id));
}

const char *json_test_key(const struct json_reader *reader, char key[80]) {
    (void)snprintf(key, 80, "%zu/%lld/%lld", reader->top, id_of(reader, SCOPE_GROUP, "tgId"),
                   id_of(reader, SCOPE_TEST, "tcId"));
    return key;
}

size_t json_test_count(const json_t *tests) {
    return json_is_array(tests) ? json_array_size(tests) : tests != NULL;
}

json_t *json_test_at(json_t *tests, size_t index) {
    return json_is_array(tests) ? json_array_get(tests, index) : tests;
}

static void recover(struct json_reader *reader, size_t cases_before) {
    if (reader->failed && reader->set) {
        const struct vector_case lost = {.line = reader->line, .group = reader->group};
        reader->set->count = cases_before;
        vector_set_lose(reader->set, lost, reader->line, reader->error.message);
    }
    reader->failed = false;
}

static bool each_in_set(struct json_reader *reader, bool (*visit)(struct json_reader *reader)) {
    const json_t *groups = json_member(reader->scopes[SCOPE_TOP], "testGroups");
    for (size_t g = 0; g < json_array_size(groups); g++) {
        reader->scopes[SCOPE_GROUP] = json_array_get(groups, g);
        reader->group++;
        /* A trimmed set has null here. Anything else is read as one test, to be found wanting. */
        json_t *tests = json_member(reader->scopes[SCOPE_GROUP], "tests");
        if (!tests && reader->set && !json_object_get(reader->scopes[SCOPE_GROUP], "tests")) {
            vector_set_note(reader->set, reader->line + !reader->line,
                            "a group that follows has no tests");
        }
        for (size_t t = 0; t < json_test_count(tests); t++) {
            char key[80];
            pass_next_test(reader, json_test_at(tests, t));
            reader->scopes[SCOPE_INNER] = NULL;
            reader->scopes[SCOPE_TEST] = json_test_at(tests, t);
            const json_t *expected = json_object_get(reader->expected, json_test_key(reader, key));
            reader->scopes[SCOPE_EXPECTED] = json_array_get(expected, 0);
            reader->scopes[SCOPE_EXPECTED_GROUP] = json_array_get(expected, 1);
            const size_t cases_before = reader->set ? reader->set->count : 0;
            if (!visit(reader) && !reader->failed) {
                return false;
            }
            recover(reader, cases_before);
        }
    }
    return true;
}

bool json_each_test(struct json_reader *reader, json_t *root,
                    bool (*visit)(struct json_reader *reader)) {
    json_t *sets = json_sets(root);
    bool read = true;
    for (reader->top = 0; read && reader->top < json_array_size(sets); reader->top++) {
        reader->scopes[SCOPE_TOP] = json_array_get(sets, reader->top);
        read = each_in_set(reader, visit);
    }
    json_decref(sets);
    return read;
}

json_t *json_field(const struct json_reader *reader, const char *name) {
    json_t *found = NULL;
    for (enum scope scope = 0; scope < SCOPES && !found; scope++) {
        found = json_member(reader->scopes[scope], name);
    }
    return found;
}

const char *json_field_text(const struct json_reader *reader, const char *name) {
    const char *text = json_string_value(json_field(reader, name));
    return text ? text : "";
}

bool json_field_is(const struct json_reader *reader, const char *name, const char *word) {
    const char *text = json_field_text(reader, name);
    text += strspn(text, " ");
    const size_t len = strlen(word);
    return strncasecmp(text, word, len) == 0 && !text[len + strspn(text + len, " ")];
}

bool json_fail(struct json_reader *reader, const char *format, ...) {
    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!reader->failed) {
        cb_fail(&reader->error, CB_BAD_ARGUMENT, "tcId %lld: %s", id_of(reader, SCOPE_TEST, "tcId"),
                cause);
    }
    reader->failed = true;
    return false;
}

bool json_field_hex(struct json_reader *reader, const char *name, enum hex_kind kind,
                    cb_bytes *bytes) {
    const json_t *value = json_field(reader, name);
    if (!json_is_string(value)) {
        return json_fail(reader, value ? "%s is not a string of hex" : "the test has no %s", name);
    }
    cb_error error;
    return hex_decode(&reader->set->arena, json_string_value(value), json_string_length(value),
                      kind, bytes, &error) ||
           json_fail(reader, "%s: %s", name, error.message);
}

bool json_field_count(struct json_reader *reader, const char *name, uint64_t *count) {
    const json_t *value = json_field(reader, name);
    const char *text = json_field_text(reader, name);
    const double number = json_number_value(value);
    if (json_is_number(value) && number >= 0 && number < 0x1p63 && number == floor(number)) {
        *count = (uint64_t)number;
    } else if (*text && !text[strspn(text, "0123456789")]) {
        *count = strtoull(text, NULL, 10);
    } else if (value) {
        return json_fail(reader, "%s is not a length", name);
    }
    return true;
}

bool json_field_secret(struct json_reader *reader, struct vector_case *c) {
    cb_key_material material = {0};
    const bool read = json_field_hex(reader, "key", HEX_BYTES, &material.secret);
    c->key = vector_set_key(reader->set, material);
    return read;
}

bool json_field_private_key(struct json_reader *reader, const char *const names[8],
                            struct vector_case *c) {
    cb_key_material key = {0};
    cb_bytes *const numbers[] = {&key.n, &key.e,  &key.d,  &key.p,
                                 &key.q, &key.dp, &key.dq, &key.qinv};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if ((i == 0 || json_field(reader, names[i])) &&
            !json_field_hex(reader, names[i], HEX_NUMBER, numbers[i])) {
            return false;
        }
    }
    /* Sharing the last case's key saves finding its primes again. */
    const struct vector_set *set = reader->set;
    const struct vector_case *last = set->count ? &set->cases[set->count - 1] : NULL;
    const bool shared =
        last && last->key && last->group == reader->group && reader->scopes[SCOPE_INNER] &&
        reader->scopes[SCOPE_INNER] == json_member(reader->scopes[SCOPE_GROUP], "privateKey");
    c->key = shared ? last->key : vector_set_key(reader->set, key);
    vector_case_size_op(c, CB_RSA_PRIVATE);
    return true;
}

bool json_add_case(struct json_reader *reader, struct vector_case added) {
    added.line = reader->line;
    added.group = reader->group;
    added.name = arena_printf(&reader->set->arena, "tcId %lld%s", id_of(reader, SCOPE_TEST, "tcId"),
                              added.name ? added.name : "");
    cb_error error;
    return vector_set_add(reader->set, &added, &error) || json_fail(reader, "%s", error.message);
}

bool json_skip(struct json_reader *reader, cb_op op, const char *reason) {
    return json_add_case(reader, (struct vector_case){.op = op, .skip = reason});
}

bool json_skip_algorithm(struct json_reader *reader) {
    const char *mode = json_field_text(reader, "mode");
    return json_skip(reader, 0,
                     arena_printf(&reader->set->arena, "another algorithm: %.40s%s%.40s",
                                  json_field_text(reader, "algorithm"), *mode ? " " : "", mode));
}
