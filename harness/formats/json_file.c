#include "harness/formats/json_file.h"

#include <cipherbed/backend.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/formats/vector_file.h"

enum half { PROMPT, RESULTS };

static const char *const half_names[][2] = {
    {"prompt", "expectedResults"}, {"prompt", "expectedresults"}, {"PROMPT", "EXPECTEDRESULTS"},
    {"request", "expected"},       {"request", "response"},       {"req", "rsp"}};

static char *other_half(const char *path, enum half mine) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') : path;
    for (size_t i = 0; i < COUNT_OF(half_names); i++) {
        const char *word = half_names[i][mine], *at = strcasestr(name, word);
        char *other = at ? xprintf("%.*s%s%s", (int)(at - path), path, half_names[i][!mine],
                                   at + strlen(word))
                         : NULL;
        if (other && access(other, F_OK) == 0) {
            return other;
        }
        free(other);
    }
    return NULL;
}

char *json_prompt_beside(const char *path) {
    return strcasestr(path, ".json") ? other_half(path, RESULTS) : NULL;
}

json_t *json_file_parse(const char *path, const char *text, cb_error *error) {
    const char *start = json_start(text) ? json_start(text) : text;
    json_error_t flaw;
    json_t *root = json_loads(start, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &flaw);
    for (; !root && text < start; text++) {
        flaw.line += *text == '\n';
    }
    if (!root) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s:%d: %s", path, flaw.line, flaw.text);
    }
    return root;
}

/* Leaves the text in `*text`, to be freed. */
static json_t *load(const char *path, char **text, cb_error *error) {
    *text = vector_file_text(path, error);
    return *text ? json_file_parse(path, *text, error) : NULL;
}

static bool index_test(struct json_reader *reader) {
    char key[80];
    json_object_set_new(reader->expected, json_test_key(reader, key),
                        json_pack("[OO]", reader->scopes[SCOPE_TEST], reader->scopes[SCOPE_GROUP]));
    return true;
}

static bool stop(struct json_reader *reader) {
    (void)reader;
    return false;
}

static bool skip_unanswered(struct json_reader *reader) {
    return json_skip(reader, 0, NO_ANSWERS);
}

static void read_joined(const char *text, json_t *prompt, json_t *results, struct vector_set *set) {
    struct json_reader indexer = {.text = "", .expected = json_object()};
    struct json_reader reader = {.set = set, .text = text, .expected = indexer.expected};
    json_each_test(&indexer, results, index_test);
    json_each_test(&reader, prompt, acvp_read_test);
    json_decref(indexer.expected);
}

static bool read_with_other_half(const char *text, json_t *root, enum half mine,
                                 const char *other_path, struct vector_set *set, cb_error *error) {
    char *other_text;
    json_t *other = load(other_path, &other_text, error);
    const bool read = other != NULL;
    if (read && mine == PROMPT) {
        read_joined(text, root, other, set);
    } else if (read) {
        read_joined(other_text, other, root, set);
    }
    json_decref(other);
    free(other_text);
    return read;
}

static bool lacks_answer(struct json_reader *test) {
    static const char *const answers[] = {"md", "mac", "testPassed", "resultsArray"};
    const bool decrypts = json_field_is(test, "direction", "decrypt");
    bool found = json_field(test, "direction") && (json_field(test, decrypts ? "pt" : "ct") ||
                                                   (!decrypts && json_field(test, "tag")));
    found |= json_field_is(test, "mode", "sigGen") && json_field(test, "signature");
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        found |= json_field(test, answers[i]) != NULL;
    }
    return !found;
}

static bool lacks_group_id(struct json_reader *test) {
    return !json_field(test, "tgId");
}

static bool lacks_question(struct json_reader *test) {
    return !json_field(test, "testType") && !json_field(test, "key") && !json_field(test, "msg");
}

/* Any test can tell the kind of the file, so that one odd test does not change it. */
static bool read_root(const char *path, const char *text, json_t *root, struct vector_set *set,
                      cb_error *error) {
    struct json_reader any = {.text = ""}, reader = {.set = set, .text = text};
    if (json_each_test(&any, root, stop)) { /* there is no test */
        return true;
    }
    const bool is_wycheproof = json_each_test(&any, root, lacks_group_id);
    const enum half mine = json_each_test(&any, root, lacks_question) ? RESULTS : PROMPT;
    if (set->is_request && (is_wycheproof || mine == RESULTS)) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s is not an ACVP prompt", path);
        return false;
    }
    if (is_wycheproof || set->is_request ||
        (mine == PROMPT && !json_each_test(&any, root, lacks_answer))) {
        return json_each_test(&reader, root, is_wycheproof ? wycheproof_read_test : acvp_read_test);
    }
    char *other_path = other_half(path, mine);
    if (!other_path && mine == RESULTS) {
        cb_fail(error, CB_NOT_FOUND, "%s holds ACVP results, but no prompt.json lies beside it",
                path);
        return false;
    }
    const bool read = other_path ? read_with_other_half(text, root, mine, other_path, set, error)
                                 : json_each_test(&reader, root, skip_unanswered);
    free(other_path);
    return read;
}

bool json_file_read(const char *path, const char *text, struct vector_set *set, cb_error *error) {
    json_t *root = json_file_parse(path, text, error);
    const bool read = root && read_root(path, text, root, set, error);
    json_decref(root);
    return read;
}
