#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "harness/formats/syntax.h"

/* Where a value is sought, in this order. */
enum { INNER, TEST, EXPECTED, GROUP, EXPECTED_GROUP, SET, SCOPES };

/* A walk over a file's tests. The reader's `memory` points to it. */
struct walk {
    json_t *scopes[SCOPES];
    size_t set;
    json_t *expected; /* [test, group] of a separate file, by test_key; or NULL */
    const char *text; /* from the last test on, since Jansson keeps no lines; NULL if not reading */
    char numbers[MAX_VALUES][24];
};

json_t *json_member(const json_t *object, const char *name) {
    json_t *exact = json_object_get(object, name), *mutable = (json_t *)object;
    int tries = 64; /* no test has more members, and a search for each test must stay short */
    for (void *at = json_object_iter(mutable); at && !exact && tries-- > 0;
         at = json_object_iter_next(mutable, at)) {
        exact = strcasecmp(json_object_iter_key(at), name) == 0 ? json_object_iter_value(at) : NULL;
    }
    return json_is_null(exact) ? NULL : exact;
}

size_t json_test_count(const json_t *tests) {
    return json_is_array(tests) ? json_array_size(tests) : tests != NULL;
}

json_t *json_test_at(json_t *tests, size_t index) {
    return json_is_array(tests) ? json_array_get(tests, index) : tests;
}

static void add_value(struct reader *r, const char *name, json_t *member) {
    char *number = ((struct walk *)r->memory)->numbers[r->count];
    const char *text = json_string_value(member);
    const bool is_text = text && strlen(text) == json_string_length(member);
    if (is_text && (*text == ' ' || (*text && text[strlen(text) - 1] == ' '))) {
        text = text_trim(arena_printf(r->arena, "%s", text));
    } else if (json_is_number(member)) {
        (void)snprintf(number, sizeof((struct walk){0}.numbers[0]), "%.17g",
                       json_number_value(member));
        text = number;
    } else if (!is_text) {
        text = json_is_true(member) ? "true" : json_is_false(member) ? "false" : "?";
    }
    r->values[r->count++] = (struct value){name, text, r->line, .json = is_text ? NULL : member};
}

static void gather_values(struct reader *r) {
    const struct walk *walk = r->memory;
    r->count = 0;
    for (size_t scope = 0; scope < SCOPES; scope++) {
        size_t left = MAX_VALUES / SCOPES; /* no test has more, and each must stay cheap */
        for (void *at = json_object_iter(walk->scopes[scope]); at && left-- > 0;
             at = json_object_iter_next(walk->scopes[scope], at)) {
            if (!json_is_null(json_object_iter_value(at))) {
                add_value(r, json_object_iter_key(at), json_object_iter_value(at));
            }
        }
    }
}

bool json_enter(struct reader *r, const char *name, size_t item) {
    const struct value *value = reader_find(r, name);
    json_t *inner = value ? value->json : NULL;
    inner = json_is_array(inner) ? json_array_get(inner, item) : item == 0 ? inner : NULL;
    if (inner) {
        ((struct walk *)r->memory)->scopes[INNER] = inner;
        gather_values(r);
    }
    return inner;
}

void json_read_checkpoints(struct reader *r, const char *output,
                           void (*advance)(struct reader *r)) {
    size_t i = 0;
    r->c.is_chained = true;
    for (; !r->set->is_request && reader_is_fine(r) && json_enter(r, "resultsArray", i); i++) {
        if (i > 0) {
            reader_add(r);
            advance(r);
        }
        r->c.continues = i > 0;
        r->c.name = arena_printf(r->arena, ", checkpoint %zu", i);
        take_answer(r, OUT, output, "");
    }
    if (r->set->is_request) {
        take_answer(r, OUT, output, "");
    } else if (i == 0) {
        reader_fail(r, r->line, "the case has no resultsArray");
    }
}

static long long id_of(const struct walk *walk, size_t scope, const char *name) {
    const json_t *id = json_member(walk->scopes[scope], name);
    return json_is_string(id) ? strtoll(json_string_value(id), NULL, 10)
                              : llround(json_number_value(id));
}

static const char *test_key(const struct walk *walk, char key[80]) {
    (void)snprintf(key, 80, "%zu/%lld/%lld", walk->set, id_of(walk, GROUP, "tgId"),
                   id_of(walk, TEST, "tcId"));
    return key;
}

static void find_line(struct reader *r, struct walk *walk) {
    static const char mark[] = "\"tcId\"";
    for (bool found = !json_member(walk->scopes[TEST], "tcId"); !found && *walk->text;
         walk->text++) {
        r->line += *walk->text == '\n';
        found = *walk->text == '"' && strncasecmp(walk->text, mark, strlen(mark)) == 0;
    }
}

static bool any_in_group(struct reader *r, struct walk *walk, bool (*visit)(struct reader *r)) {
    /* A trimmed set has null here. Anything else is read as one test, to be found wanting. */
    json_t *tests = json_member(walk->scopes[GROUP], "tests");
    if (!tests && walk->text && !json_object_get(walk->scopes[GROUP], "tests")) {
        reader_note(r, r->line, "a group that follows has no tests");
    }
    bool found = false;
    for (size_t t = 0; t < json_test_count(tests) && !found; t++) {
        char key[80];
        walk->scopes[INNER] = NULL;
        walk->scopes[TEST] = json_test_at(tests, t);
        const json_t *expected = json_object_get(walk->expected, test_key(walk, key));
        walk->scopes[EXPECTED] = json_array_get(expected, 0);
        walk->scopes[EXPECTED_GROUP] = json_array_get(expected, 1);
        if (walk->text) {
            find_line(r, walk);
        }
        gather_values(r);
        found = visit(r);
    }
    return found;
}

/* A file is one set, or an array of them among other things. */
static bool any_test(struct reader *r, struct walk walk, json_t *root,
                     bool (*visit)(struct reader *r)) {
    bool found = false;
    r->memory = &walk;
    r->line = 1;
    for (size_t i = 0; i < json_test_count(root) && !found; i++) {
        walk.scopes[SET] = json_test_at(root, i);
        const json_t *groups = json_member(walk.scopes[SET], "testGroups");
        for (size_t g = 0; g < json_array_size(groups) && !found; g++) {
            walk.scopes[GROUP] = json_array_get(groups, g);
            r->group++;
            found = any_in_group(r, &walk, visit);
        }
        walk.set += groups != NULL;
    }
    r->memory = NULL;
    return found;
}

bool json_any_test(struct reader *r, json_t *root, bool (*test)(struct reader *r)) {
    return any_test(r, (struct walk){0}, root, test);
}

static bool index_test(struct reader *r) {
    const struct walk *walk = r->memory;
    char key[80];
    json_object_set_new(walk->expected, test_key(walk, key),
                        json_pack("[OO]", walk->scopes[TEST], walk->scopes[GROUP]));
    return false;
}

/* In a request every test gives exactly one case, which the response relies on. */
static bool read_test(struct reader *r) {
    const struct walk *walk = r->memory;
    const bool is_acvp = r->format == FORMAT_ACVP;
    const char *algorithm = take_text(r, "algorithm"), *mode = take_text(r, "mode");
    r->name = arena_printf(r->arena, "tcId %lld", id_of(walk, TEST, "tcId"));
    r->algorithm[0] = '\0';
    append_name(r->algorithm, algorithm + (strncasecmp(algorithm, "ACVP-", 5) == 0 ? 5 : 0));
    memcpy(strchr(r->algorithm, '\0'), "/", 2);
    append_name(r->algorithm, is_acvp ? mode : take_text(r, "type"));
    r->must_fail = reader_says(r, is_acvp ? "testPassed" : "result", is_acvp ? "false" : "invalid");
    r->c.may_be_refused = !is_acvp && reader_says(r, "result", "acceptable");
    if (walk->expected && !walk->scopes[EXPECTED]) {
        reader_skip(r, json_object_size(walk->expected) ? "the expected results leave it out"
                                                        : NO_ANSWERS);
    } else if (!is_acvp && !reader_says(r, "result", "valid|invalid|acceptable")) {
        reader_fail(r, r->line, "the result is not valid, invalid or acceptable");
    } else if (is_acvp && !*algorithm) {
        reader_fail(r, r->line, "the file names no algorithm");
    } else if (!reader_dispatch(r)) {
        reader_skip(r, "another algorithm: %.40s%s%.40s", algorithm, *mode ? " " : "", mode);
    }
    reader_finish(r);
    return false;
}

void json_read_tests(struct reader *r, const char *text, json_t *root, json_t *results) {
    json_t *expected = results ? json_object() : NULL;
    any_test(r, (struct walk){.expected = expected}, results, index_test);
    any_test(r, (struct walk){.expected = expected, .text = text}, root, read_test);
    json_decref(expected);
}
