#include "harness/formats/vector_file.h"

#include <cipherbed/backend.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "harness/formats/vector_readers.h"
#include "harness/util/file.h"

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool has_extension(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

static void add_source(struct vector_sources *sources, const char *path, size_t name_at,
                       bool may_be_prose) {
    const char *copy = arena_copy(&sources->arena, path, strlen(path));
    sources->items = grow(sources->items, sources->count, sizeof *sources->items);
    sources->items[sources->count++] = (struct vector_source){copy, copy + name_at, may_be_prose};
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void search(struct vector_sources *sources, FTS *walk, size_t root_len) {
    for (FTSENT *entry; (entry = fts_read(walk));) {
        const char *name = entry->fts_name;
        if (entry->fts_level == FTS_ROOTLEVEL) {
            continue;
        }
        if (name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
            continue;
        }
        const bool text = has_extension(name, "txt");
        const bool wanted = text || has_extension(name, "rsp") || has_extension(name, "fax") ||
                            has_extension(name, "vec");
        const int kind = entry->fts_info;
        /* What cannot be read is listed too, so that reading it reports why. */
        if (kind == FTS_DNR ||
            (wanted && (kind == FTS_F || kind == FTS_SLNONE || kind == FTS_NS))) {
            const size_t name_at = root_len + strspn(entry->fts_path + root_len, "/");
            add_source(sources, entry->fts_path, name_at, text);
        }
    }
}

bool vector_sources_add(struct vector_sources *sources, const char *path, cb_error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        add_source(sources, path, (size_t)(last_part(path) - path), false);
        return true;
    }
    char *roots[] = {arena_copy(&sources->arena, path, strlen(path)), NULL};
    size_t root_len = strlen(path);
    while (root_len > 1 && path[root_len - 1] == '/') {
        roots[0][--root_len] = '\0';
    }
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk) {
        cb_fail(error, CB_BAD_ARGUMENT, "cannot search %s: %s", path, strerror(errno));
        return false;
    }
    const size_t before = sources->count;
    search(sources, walk, root_len);
    fts_close(walk);
    if (sources->count == before) {
        cb_fail(error, CB_NOT_FOUND, "found no .vec, .rsp, .fax or .txt file under %s", path);
    }
    return sources->count > before;
}

void vector_sources_free(struct vector_sources *sources) {
    free(sources->items);
    arena_free(&sources->arena);
}

static void read_text(struct record_reader *reader, size_t len, const char *name, const cb_op *ops,
                      size_t op_count) {
    const char *text = reader->lines.rest;
    if (strlen(text) < len) {
        uint32_t line = 1;
        for (; *text; text++) {
            line += *text == '\n';
        }
        records_fail(reader, line, "a zero byte: this is not a text file");
    } else if (rsa_labs_recognise(text)) {
        rsa_labs_read(reader);
    } else if (records_read_header(reader, name)) {
        subject_learn_from_ops(&reader->subject, ops, op_count);
        if (reader->pending_is_section && reader->pending_field == FIELD_OP) {
            vec_read(reader);
        } else {
            cavp_read(reader);
        }
    }
}

bool vector_file_read(const struct vector_source *source, const cb_op *ops, size_t op_count,
                      struct vector_set *set, cb_error *error) {
    size_t len;
    char *text = file_read(source->path, MAX_INPUT_FILE_BYTES, &len, error);
    if (!text) {
        return false;
    }
    text = text_normalise(text, &len);
    struct record_reader reader = {.lines = {text, 0}, .set = set};
    read_text(&reader, len, last_part(source->path), ops, op_count);
    free(text);
    if (reader.error_line) {
        const bool request = has_extension(source->path, "req");
        cb_fail(error, CB_BAD_ARGUMENT, "%s:%u: %s%s", source->path, reader.error_line,
                reader.error.message, request ? " (a request has no answers to check)" : "");
    } else if (set->count == 0 && !source->may_be_prose) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s holds no cases in a form that cipherbed reads",
                source->path);
    } else {
        return true;
    }
    vector_set_free(set);
    return false;
}
