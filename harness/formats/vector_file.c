#include "harness/formats/vector_file.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "harness/util/terminal.h"

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool has_extension(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

static void add_source(struct vector_sources *sources, const char *path, size_t name_at,
                       bool may_be_prose, const char *passed_over) {
    const char *copy = arena_copy(&sources->arena, path, strlen(path));
    sources->items = grow(sources->items, sources->count, sizeof *sources->items);
    sources->items[sources->count++] =
        (struct vector_source){copy, copy + name_at, may_be_prose, passed_over};
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Returns how many files are to be read. */
static size_t search(struct vector_sources *sources, FTS *walk, size_t root_len) {
    size_t found = 0;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        const char *name = entry->fts_name;
        const int kind = entry->fts_info;
        const bool hidden = name[0] == '.';
        if (entry->fts_level == FTS_ROOTLEVEL || kind == FTS_DP || kind == FTS_DC ||
            (kind == FTS_D && !hidden)) {
            continue;
        }
        fts_set(walk, entry, FTS_SKIP);
        const bool text = has_extension(name, "txt") || has_extension(name, "json");
        const bool wanted = text || has_extension(name, "rsp") || has_extension(name, "fax") ||
                            has_extension(name, "vec");
        /* What cannot be read is listed too, so that reading it reports why. */
        const char *passed_over = hidden            ? "it is hidden"
                                  : kind == FTS_DNR ? NULL
                                  : !wanted         ? "it is not .vec, .rsp, .fax, .txt or .json"
                                  : kind == FTS_DEFAULT ? "it is not an ordinary file"
                                                        : NULL;
        const size_t name_at = root_len + strspn(entry->fts_path + root_len, "/");
        add_source(sources, entry->fts_path, name_at, text, passed_over);
        found += !passed_over;
    }
    return found;
}

bool vector_sources_add(struct vector_sources *sources, const char *path, cb_error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        add_source(sources, path, (size_t)(last_part(path) - path), false, NULL);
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
    const size_t found = search(sources, walk, root_len);
    fts_close(walk);
    if (found == 0) {
        cb_fail(error, CB_NOT_FOUND, "found no .vec, .rsp, .fax, .txt or .json file under %s",
                path);
    }
    return found > 0;
}

void vector_sources_drop_second_halves(struct vector_sources *sources) {
    size_t kept = 0;
    for (size_t i = 0; i < sources->count; i++) {
        char *prompt = json_prompt_beside(sources->items[i].path);
        bool listed = false;
        for (size_t other = 0; prompt && !listed && other < sources->count; other++) {
            listed = strcmp(sources->items[other].path, prompt) == 0;
        }
        free(prompt);
        if (!listed) {
            sources->items[kept++] = sources->items[i];
        }
    }
    sources->count = kept;
}

void vector_sources_free(struct vector_sources *sources) {
    free(sources->items);
    arena_free(&sources->arena);
}

/* A file that gives no case is of another algorithm if it says so, or says nothing of ours while
 * its folder is named after another, or has several names that we do not know. */
static void skip_if_foreign(struct reader *r, const char *path) {
    const char *folder = last_part(path) - (last_part(path) > path);
    while (folder > path && folder[-1] != '/') {
        folder--;
    }
    struct subject named = {0};
    r->catalogue->learn(&named, folder);
    const char *reason = r->subject.other;
    if (!reason && !r->subject.cipher && !r->subject.hash) {
        reason = named.other ? named.other : named.other_hash;
    }
    if (!reason && !r->subject.cipher && r->unknown_names > 1) {
        reason = BY_ITS_FIELDS;
    }
    if (reason && r->set->count == 0) {
        r->line = 1;
        reader_skip(r, "%s", reason);
        reader_finish(r);
    }
    for (size_t i = 0; reason && i < r->set->count; i++) {
        r->set->cases[i].skip = reason;
        r->set->lost = r->set->note_count = 0;
    }
}

static void read_lines(struct reader *r, const struct vector_source *source) {
    struct vector_set *set = r->set;
    const bool cannot_be_checked = !set->is_request && has_extension(source->path, "req");
    const bool has_stanzas = stanzas_recognise(r);
    set->is_request |= cannot_be_checked;
    if (!set->is_request && r->catalogue->read_own_syntax(r)) {
    } else if (!has_stanzas) {
        records_read(r, last_part(source->path));
    } else if (set->is_request) {
        reader_fail(r, 1, "a library's test file is not a request");
    } else {
        r->catalogue->learn(&r->subject, last_part(source->path));
        subject_learn_from_ops(r);
        stanzas_read(r);
    }
    reader_finish(r);
    if (set->lost == set->count && (set->lost > 0 || !source->may_be_prose)) {
        skip_if_foreign(r, source->path);
    }
    for (size_t i = 0; cannot_be_checked && i < set->count; i++) {
        set->cases[i].skip = NO_ANSWERS;
    }
}

void vector_set_free(struct vector_set *set) {
    free(set->cases);
    arena_free(&set->arena);
    *set = (struct vector_set){0};
}

bool vector_text_read(const struct vector_source *source, char *text, struct vector_scope scope,
                      struct vector_set *set, cb_error *error) {
    struct reader r = {scope.catalogue, scope.ops,         scope.op_count, set,
                       &set->arena,     .lines = {text, 0}};
    bool read = true;
    if (json_start(text)) {
        read = json_file_read(&r, source->path, error);
    } else {
        read_lines(&r, source);
    }
    tree_free(r.keys);
    free(text);
    if (read && set->lost > 0 && set->lost == set->count) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s:%u: %s", source->path, set->first_loss.line,
                set->first_loss.text);
        read = false;
    } else if (read && set->count == 0 && !source->may_be_prose) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s holds no cases in a form that cipherbed reads",
                source->path);
        read = false;
    }
    if (!read) {
        vector_set_free(set);
    }
    return read;
}

void vector_notes_print(const char *path, const struct vector_set *set) {
    for (size_t i = 0; i < set->note_count && i < MAX_NOTES; i++) {
        complain("%s:%u: %s", path, set->notes[i].line, set->notes[i].text);
    }
    if (set->note_count > MAX_NOTES) {
        complain("%s: and %zu more notes", path, set->note_count - MAX_NOTES);
    }
}
