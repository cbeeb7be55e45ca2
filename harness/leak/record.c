#include "harness/leak/record.h"

#include <stdlib.h>

#include "harness/leak/leak.h"
#include "harness/util/file.h"
#include "harness/util/terminal.h"
#include "harness/util/text.h"

json_t *leak_record_read(const char *path) {
    cb_error error;
    size_t len;
    char *text = text_read(path, MAX_INPUT_FILE_BYTES, &len, &error);
    if (!text) {
        complain("%s", error.message);
        return NULL;
    }
    json_t *record = json_loadb(text, len, 0, NULL);
    free(text);
    if (json_integer_value(json_object_get(record, "format")) == RESULT_FORMAT &&
        json_is_array(json_object_get(record, "leaks"))) {
        return record;
    }
    json_decref(record);
    complain("%s is not a result file of `cipherbed leak --json`", path);
    return NULL;
}

void leak_record_vet(const json_t *record, const char *path, const json_t *results) {
    static const char *const facts[] = {"cpu", "commit", "compiler"};
    for (size_t i = 0; record && i < COUNT_OF(facts); i++) {
        const char *then = results_text(json_object_get(record, "machine"), facts[i]);
        if (strcmp(then, results_text(json_object_get(results, "machine"), facts[i])) != 0) {
            complain("the tests in %s were of another %s: %s", path, facts[i], then);
        }
    }
}

static bool has_verdict(const json_t *entry, enum leak_verdict verdict) {
    return strcmp(results_text(entry, "verdict"), leak_verdict_names[verdict]) == 0;
}

enum standing standing_of(const json_t *record, const char *spec, const cb_capability *capability) {
    if (!(capability->flags & CB_CAP_CONSTANT_TIME)) {
        return UNDECLARED;
    }
    const cb_info only_this = {.capabilities = capability, .capability_count = 1};
    const json_t *entries = json_object_get(record, "leaks");
    size_t usual = 0, cleared = 0;
    for (uint32_t i = 0; cb_op_at(i); i++) {
        usual += cb_find_capability(&only_this, cb_op_at(i)) != NULL;
    }
    for (size_t e = 0; e < json_array_size(entries); e++) {
        const json_t *entry = json_array_get(entries, e);
        cb_op op;
        if (strcmp(results_text(entry, "backend"), spec) != 0 ||
            cb_op_parse(results_text(entry, "op"), &op, NULL) != CB_OK ||
            !cb_find_capability(&only_this, op)) {
            continue;
        }
        if (has_verdict(entry, LEAK_FOUND)) {
            return DISPROVED;
        }
        for (uint32_t i = 0; cb_op_at(i); i++) {
            cleared += cb_op_at(i) == op && has_verdict(entry, NONE_FOUND);
        }
    }
    return usual > 0 && cleared >= usual ? TESTED : DECLARED;
}
