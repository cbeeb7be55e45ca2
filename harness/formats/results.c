#include "harness/formats/results.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "harness/util/file.h"

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    if (string) {
        return string;
    }
    char *mended = xcalloc(strlen(text) + 1, 3), *end = mended;
    while (*text) {
        /* The shortest start that Jansson accepts is one character. */
        size_t len = 1;
        while (len <= strnlen(text, 4) && !(string = json_stringn(text, len))) {
            len++;
        }
        end = string ? mempcpy(end, text, len) : stpcpy(end, "\xef\xbf\xbd");
        text += string ? len : 1;
        json_decref(string);
        string = NULL;
    }
    string = json_string(mended);
    free(mended);
    return string;
}

void json_put(json_t *object, const char *name, json_t *value) {
    json_t *key = json_text(name);
    json_object_set_new(object, json_string_value(key), value);
    json_decref(key);
}

const char *results_text(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

const char *clock_name(uint32_t clock) {
    /* A clock that we do not know must not pass for a measurement. */
    return clock == CB_CLOCK_MEASURED    ? "measured"
           : clock == CB_CLOCK_SIMULATED ? "simulated"
                                         : "counted";
}

static json_t *word_array(const char *text) {
    json_t *array = json_array();
    while (*(text += strspn(text, " "))) {
        const size_t len = strcspn(text, " ");
        json_array_append_new(array, json_stringn(text, len));
        text += len;
    }
    return array;
}

static json_t *describe_machine(const struct survey *survey, const char *via) {
    json_t *machine = json_object(), *environment = json_object();
    for (uint64_t i = 0; i < survey->machine_count; i++) {
        const cb_fact *fact = &survey->machine[i];
        if (*fact->name == '$') {
            json_put(environment, fact->name + 1, json_text(fact->value));
            continue;
        }
        json_put(machine, fact->name,
                 strcmp(fact->name, "cores") == 0      ? json_integer(strtol(fact->value, NULL, 10))
                 : strcmp(fact->name, "features") == 0 ? word_array(fact->value)
                                                       : json_text(fact->value));
    }
    if (via) {
        json_put(machine, "via", json_text(via));
    }
    json_put(machine, "environment", environment);
    json_put(machine, "libraries", json_object());
    return machine;
}

json_t *results_new(const struct survey *survey, const char *via) {
    char date[32] = "";
    struct tm utc;
    const time_t now = time(NULL);
    (void)strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    return json_pack("{si ss so s[] s[] s[]}", "format", RESULT_FORMAT, "date", date, "machine",
                     describe_machine(survey, via), "backends", "checks", "measurements");
}

void results_add(json_t *results, const char *section, json_t *entry) {
    if (!json_object_get(results, section)) {
        json_put(results, section, json_array());
    }
    json_array_append_new(json_object_get(results, section), entry);
}

static json_t *operations_with(const cb_info *info, uint32_t flags) {
    json_t *names = json_array();
    for (uint32_t i = 0; cb_op_at(i); i++) {
        const cb_capability *capability = cb_find_capability(info, cb_op_at(i));
        char name[CB_OP_NAME_SIZE];
        if (capability && (capability->flags & flags) == flags) {
            json_array_append_new(names, json_string(cb_op_name(cb_op_at(i), name)));
        }
    }
    return names;
}

void results_add_backend(json_t *results, const char *spec, const cb_info *info) {
    json_t *facts = json_object(), *options = json_array();
    for (uint64_t i = 0; i < info->fact_count; i++) {
        json_put(facts, info->facts[i].name, json_text(info->facts[i].value));
    }
    if (json_object_get(facts, "library")) {
        json_put(json_object_get(json_object_get(results, "machine"), "libraries"), spec,
                 json_incref(json_object_get(facts, "library")));
    }
    for (uint64_t i = 0; i < info->option_count; i++) {
        const cb_option_help *option = &info->options[i];
        json_array_append_new(options, json_pack("{so so so}", "name", json_text(option->name),
                                                 "values", json_text(option->values), "help",
                                                 json_text(option->help)));
    }
    json_t *backend =
        json_pack("{so sb so ss so so so so}", "name", json_text(spec), "available", 1, "summary",
                  json_text(info->summary), "clock", clock_name(info->clock), "facts", facts,
                  "options", options, "operations", operations_with(info, 0), "constant_time",
                  operations_with(info, CB_CAP_CONSTANT_TIME));
    if (info->frequency_hz > 0) {
        json_put(backend, "frequency_hz", json_real(info->frequency_hz));
    }
    results_add(results, "backends", backend);
}

void results_add_unavailable(json_t *results, const char *spec, const cb_error *why) {
    results_add(results, "backends",
                json_pack("{so sb so so}", "name", json_text(spec), "available", 0, "reason",
                          json_text(why->message), "fix", json_text(why->fix)));
}

bool results_write(const json_t *results, const char *path, cb_error *error) {
    /* It may go to a terminal, which would obey a C1 control character. */
    char *json = json_dumps(results, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
    char *text = json ? xprintf("%s\n", json) : NULL;
    const bool written = text && file_write(path, text, strlen(text), error);
    if (!text) {
        (void)snprintf(error->message, sizeof error->message, "out of memory for %s", path);
    }
    free(text);
    free(json);
    return written;
}
