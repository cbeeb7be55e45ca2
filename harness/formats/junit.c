#include "harness/formats/junit.h"

#include <cipherbed/backend.h>
#include <stdlib.h>

#include "harness/util/file.h"

/* Jansson's strings are valid UTF-8, so only the characters that XML forbids need replacing. */
static void put_text(FILE *xml, const char *text) {
    for (; text && *text; text++) {
        if (strchr("<>&\"'\t\n\r", *text)) {
            (void)fprintf(xml, "&#%d;", *text);
        } else if ((unsigned char)*text < ' ') {
            (void)fputc('?', xml);
        } else if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0) {
            (void)fputc('?', xml);
            text += 2;
        } else {
            (void)fputc(*text, xml);
        }
    }
}

/* Writes markup in which each %s is text and each %d a long long. */
static void put(FILE *xml, const char *markup, ...) {
    va_list arguments;
    va_start(arguments, markup);
    for (; *markup; markup++) {
        if (*markup != '%') {
            (void)fputc(*markup, xml);
        } else if (*++markup == 's') {
            put_text(xml, va_arg(arguments, const char *));
        } else {
            (void)fprintf(xml, "%lld", va_arg(arguments, long long));
        }
    }
    va_end(arguments);
}

static const char *text_of(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static long long count_of(const json_t *check, const char *name) {
    return json_integer_value(json_object_get(check, name));
}

static bool is_skipped(const json_t *check) {
    return count_of(check, "passed") + count_of(check, "failed") == 0;
}

static void put_test(FILE *xml, const json_t *check) {
    const long long passed = count_of(check, "passed"), failed = count_of(check, "failed");
    put(xml, "    <testcase classname=\"%s\" name=\"%s %s\" assertions=\"%d\">\n",
        text_of(check, "backend"), text_of(check, "op"), text_of(check, "source"), passed + failed);
    if (failed > 0) {
        put(xml, "      <failure message=\"%d of %d cases failed\">", failed, passed + failed);
        const json_t *failures = json_object_get(check, "failures");
        for (size_t i = 0; i < json_array_size(failures); i++) {
            const json_t *failure = json_array_get(failures, i);
            put(xml, "%s: %s\n", text_of(failure, "case"), text_of(failure, "message"));
        }
        put(xml, "</failure>\n");
    }
    json_t *reasons = json_object_get(check, "skip_reasons");
    if (is_skipped(check)) {
        put(xml, "      <skipped message=\"%s\"/>\n",
            json_object_iter_key(json_object_iter(reasons)));
    }
    put(xml, "      <system-out>%d passed", passed);
    for (void *at = json_object_iter(reasons); at; at = json_object_iter_next(reasons, at)) {
        put(xml, "; %d skipped: %s", (long long)json_integer_value(json_object_iter_value(at)),
            json_object_iter_key(at));
    }
    put(xml, "</system-out>\n    </testcase>\n");
}

static void put_suite(FILE *xml, const json_t *checks, const json_t *backend) {
    json_t *own = json_array();
    long long failures = 0, skipped = 0;
    for (size_t i = 0; i < json_array_size(checks); i++) {
        json_t *check = json_array_get(checks, i);
        if (json_equal(json_object_get(check, "backend"), json_object_get(backend, "name"))) {
            json_array_append(own, check);
            failures += count_of(check, "failed") > 0;
            skipped += is_skipped(check);
        }
    }
    const bool absent = json_is_false(json_object_get(backend, "available"));
    const char *name = text_of(backend, "name");
    put(xml, "  <testsuite name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n",
        name, (long long)json_array_size(own) + absent, failures, skipped + absent);
    if (absent) {
        put(xml, "    <testcase classname=\"%s\" name=\"open\">", name);
        put(xml, "<skipped message=\"%s\"/></testcase>\n", text_of(backend, "reason"));
    }
    for (size_t i = 0; i < json_array_size(own); i++) {
        put_test(xml, json_array_get(own, i));
    }
    put(xml, "  </testsuite>\n");
    json_decref(own);
}

static void put_unread(FILE *xml, const json_t *unread) {
    const long long count = (long long)json_array_size(unread);
    if (count == 0) {
        return;
    }
    put(xml, "  <testsuite name=\"files\" tests=\"%d\" failures=\"0\" errors=\"%d\">\n", count,
        count);
    for (size_t i = 0; i < json_array_size(unread); i++) {
        const json_t *file = json_array_get(unread, i);
        put(xml,
            "    <testcase classname=\"files\" name=\"%s\"><error message=\"%s\"/></testcase>\n",
            text_of(file, "source"), text_of(file, "reason"));
    }
    put(xml, "  </testsuite>\n");
}

bool junit_write(const char *path, const json_t *results, cb_error *error) {
    char *text = NULL;
    size_t len = 0;
    FILE *xml = open_memstream(&text, &len);
    if (xml) {
        put(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"cipherbed\">\n");
        const json_t *backends = json_object_get(results, "backends");
        for (size_t i = 0; i < json_array_size(backends); i++) {
            put_suite(xml, json_object_get(results, "checks"), json_array_get(backends, i));
        }
        put_unread(xml, json_object_get(results, "unread"));
        put(xml, "</testsuites>\n");
    }
    const bool composed = xml && fclose(xml) == 0;
    if (!composed) {
        cb_fail(error, CB_NO_MEMORY, "cannot write %s: out of memory", path);
    }
    const bool written = composed && file_write(path, text, len, error);
    free(text);
    return written;
}
