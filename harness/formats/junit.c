#include <cipherbed/backend.h>
#include <stdlib.h>

#include "harness/formats/results.h"
#include "harness/util/file.h"

/* Jansson's strings are valid UTF-8, so only control characters and what XML forbids need
 * replacing. */
static void put_text(FILE *xml, const char *text) {
    for (; text && *text; text++) {
        if (strchr("<>&\"'\t\n\r", *text)) {
            (void)fprintf(xml, "&#%d;", *text);
        } else if ((unsigned char)*text < ' ' || *text == 0x7f) {
            (void)fputc('?', xml);
        } else if (*text == '\xc2' && (unsigned char)text[1] < 0xa0) {
            (void)fputc('?', xml);
            text++;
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

static bool is_check(const json_t *entry) {
    return json_object_get(entry, "passed") != NULL;
}

static bool has_failed(const json_t *entry) {
    return count_of(entry, "failed") > 0 || json_is_true(json_object_get(entry, "failed"));
}

static bool is_skipped(const json_t *entry) {
    return !has_failed(entry) &&
           (is_check(entry) ? count_of(entry, "passed") == 0 : text_of(entry, "reason") != NULL);
}

static void put_check(FILE *xml, const json_t *check) {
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

/* A benchmark passes if it gave a figure, which only right output does. */
static void put_benchmark(FILE *xml, const json_t *entry) {
    char size[32], cycles[64] = "counted";
    const json_t *guarded = json_object_get(entry, "guarded");
    (void)snprintf(size, sizeof size, "%.10g", json_number_value(json_object_get(entry, "size")));
    put(xml, "    <testcase classname=\"%s\" name=\"%s size %s batch %d threads %d%s\">",
        text_of(entry, "backend"), text_of(entry, "op"), size, count_of(entry, "batch"),
        count_of(entry, "threads"), json_is_true(guarded) ? " guarded" : "");
    if (text_of(entry, "reason")) {
        put(xml, "<%s message=\"%s\"/></testcase>\n", has_failed(entry) ? "failure" : "skipped",
            text_of(entry, "reason"));
        return;
    }
    const json_t *figure = json_object_get(entry, "cycles_per_op");
    if (json_is_number(figure)) {
        (void)snprintf(cycles, sizeof cycles, "%.0f cycles an op, %s", json_number_value(figure),
                       text_of(entry, "clock"));
    }
    put(xml, "<system-out>%s%s</system-out></testcase>\n", cycles,
        !guarded                ? ""
        : json_is_true(guarded) ? ", guarded"
                                : ", bare");
}

static void put_suite(FILE *xml, const json_t *results, const json_t *backend) {
    static const char *const sections[] = {"checks", "measurements", "unmeasured"};
    json_t *own = json_array();
    long long failures = 0, skipped = 0;
    for (size_t section = 0; section < CB_COUNT(sections); section++) {
        const json_t *entries = json_object_get(results, sections[section]);
        for (size_t i = 0; i < json_array_size(entries); i++) {
            json_t *entry = json_array_get(entries, i);
            if (json_equal(json_object_get(entry, "backend"), json_object_get(backend, "name"))) {
                json_array_append(own, entry);
                failures += has_failed(entry);
                skipped += is_skipped(entry);
            }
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
        const json_t *entry = json_array_get(own, i);
        (is_check(entry) ? put_check : put_benchmark)(xml, entry);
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
            put_suite(xml, results, json_array_get(backends, i));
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
