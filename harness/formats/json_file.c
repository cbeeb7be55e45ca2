#include <stdlib.h>
#include <unistd.h>

#include "harness/formats/syntax.h"

#define TITLE_LINES 20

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

static bool read_with_other_half(struct reader *r, json_t *root, enum half mine,
                                 const char *other_path, cb_error *error) {
    char *other_text = vector_text(other_path, error);
    json_t *other = other_text ? json_file_parse(other_path, other_text, error) : NULL;
    if (other && mine == PROMPT) {
        json_read_tests(r, r->lines.rest, root, other);
    } else if (other) {
        json_read_tests(r, other_text, other, root);
    }
    const bool read = other != NULL;
    json_decref(other);
    free(other_text);
    return read;
}

static bool is_a_test(struct reader *r) {
    return r != NULL;
}

static bool has_group_id(struct reader *r) {
    return reader_find(r, "tgId");
}

static bool has_question(struct reader *r) {
    return reader_find(r, "testType|key|msg");
}

/* Any test can tell the kind of the file, so that one odd test does not change it. */
static bool read_root(struct reader *r, const char *path, json_t *root, cb_error *error) {
    if (!json_any_test(r, root, is_a_test)) {
        return true;
    }
    r->format = json_any_test(r, root, has_group_id) ? FORMAT_ACVP : FORMAT_WYCHEPROOF;
    const enum half mine = json_any_test(r, root, has_question) ? PROMPT : RESULTS;
    if (r->set->is_request && (r->format != FORMAT_ACVP || mine == RESULTS)) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s is not an ACVP prompt", path);
        return false;
    }
    if (r->format != FORMAT_ACVP || r->set->is_request ||
        (mine == PROMPT && json_any_test(r, root, r->catalogue->has_answer))) {
        json_read_tests(r, r->lines.rest, root, NULL);
        return true;
    }
    char *other_path = other_half(path, mine);
    const bool read =
        other_path ? read_with_other_half(r, root, mine, other_path, error) : mine == PROMPT;
    if (!other_path && read) {
        json_read_tests(r, r->lines.rest, root, json_null());
    } else if (!other_path) {
        cb_fail(error, CB_NOT_FOUND, "%s holds ACVP results, but no prompt.json lies beside it",
                path);
    }
    free(other_path);
    return read;
}

bool json_file_read(struct reader *r, const char *path, cb_error *error) {
    json_t *root = json_file_parse(path, r->lines.rest, error);
    const bool read = root && read_root(r, path, root, error);
    json_decref(root);
    return read;
}
