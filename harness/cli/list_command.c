#include <inttypes.h>
#include <string.h>

#include "harness/cli/session.h"
#include "harness/leak/record.h"

#define LINE_WIDTH 100
#define LABEL_WIDTH 17

static void print_field(FILE *out, const char *label, const char *text) {
    print_line(out, "  %-*s %s", LABEL_WIDTH - 3, label, text);
}

/* An operation's name, with "{128,192,256}" or "{512..8192}" for its size. */
static const char *capability_name(struct arena *arena, const cb_capability *capability) {
    uint32_t i = 0;
    while (cb_op_at(i) && CB_OP_ALGORITHM(cb_op_at(i)) != capability->algorithm) {
        i++;
    }
    char *name = arena_alloc(arena, CB_OP_NAME_SIZE, 1);
    const char *bits = arena_printf(arena, "%u", (unsigned)CB_OP_BITS(cb_op_at(i)));
    const char *size = strstr(cb_op_name(cb_op_at(i), name), bits);
    if (!size || *bits == '0') {
        return name;
    }
    const unsigned min = capability->min_bits, max = capability->max_bits;
    const unsigned step = capability->step_bits ? capability->step_bits : 1;
    const char *sizes = min + step > max       ? arena_printf(arena, "%u", min)
                        : min + 2 * step > max ? arena_printf(arena, "{%u,%u}", min, min + step)
                        : min + 2 * step == max
                            ? arena_printf(arena, "{%u,%u,%u}", min, min + step, max)
                        : step == 1 ? arena_printf(arena, "{%u..%u}", min, max)
                                    : arena_printf(arena, "{%u..%u..%u}", min, max, step);
    return arena_printf(arena, "%.*s%s%s", (int)(size - name), name, sizes, size + strlen(bits));
}

static bool is_wanted(const struct op_filter *filter, const cb_capability *capability) {
    const cb_info only_this = {.capabilities = capability, .capability_count = 1};
    bool wanted = filter->patterns.count == 0;
    for (size_t i = 0; !wanted && i < filter->op_count; i++) {
        wanted = cb_find_capability(&only_this, filter->ops[i]) != NULL;
    }
    return wanted;
}

static void print_operations(struct session *session, const struct worker *worker,
                             const json_t *leaks, enum standing standing) {
    static const char *const starts[STANDINGS][2] = {
        [TESTED] = {"constant-time", "tested:"},
        [DECLARED] = {"constant-time", "declared:"},
        [DISPROVED] = {"leak found", "though declared:"},
        [UNDECLARED] = {"variable-time", ""}};
    struct arena *arena = &session->arena;
    const cb_info *info = worker_info(worker);
    const char *label = starts[standing][0], *line = starts[standing][1];
    for (uint64_t i = 0; i < info->capability_count; i++) {
        const cb_capability *capability = &info->capabilities[i];
        if (standing_of(leaks, worker_spec(worker), capability) != standing ||
            !is_wanted(&session->ops, capability)) {
            continue;
        }
        const char *item = capability_name(arena, capability);
        if (capability->flags & CB_CAP_ODD_MODULUS_ONLY) {
            item = arena_printf(arena, "%s (odd moduli)", item);
        }
        if (capability->max_len) {
            item = arena_printf(arena, "%s (to %" PRIu64 " B)", item, capability->max_len);
        }
        if (*line && LABEL_WIDTH + strlen(line) + 1 + strlen(item) > LINE_WIDTH) {
            print_field(session->tables, label, line);
            label = line = "";
        }
        line = arena_printf(arena, "%s%s%s", line, *line ? " " : "", item);
    }
    if (line != starts[standing][1]) {
        print_field(session->tables, label, line);
    }
}

static void print_backend(struct session *session, const struct worker *worker,
                          const json_t *leaks) {
    const cb_info *info = worker_info(worker);
    FILE *out = session->tables;
    print_line(out, "%s: %s", worker_spec(worker), info->summary);
    print_field(out, "clock", clock_name(info->clock));
    for (uint64_t i = 0; i < info->fact_count; i++) {
        print_field(out, info->facts[i].name, info->facts[i].value);
    }
    for (uint64_t i = 0; i < info->option_count; i++) {
        const cb_option_help *option = &info->options[i];
        print_field(
            out, i ? "" : "options",
            arena_printf(&session->arena, "%s=%s: %s", option->name, option->values, option->help));
    }
    for (enum standing standing = 0; standing < STANDINGS; standing++) {
        print_operations(session, worker, leaks, standing);
    }
}

static void print_all(struct session *session, const json_t *leaks) {
    const json_t *backends = json_object_get(session->results, "backends");
    size_t opened = 0;
    for (size_t i = 0; i < json_array_size(backends); i++) {
        const json_t *backend = json_array_get(backends, i);
        if (i > 0) {
            (void)fputc('\n', session->tables);
        }
        if (json_is_true(json_object_get(backend, "available"))) {
            print_backend(session, session->workers[opened++], leaks);
            continue;
        }
        print_line(session->tables, "%s: unavailable", results_text(backend, "name"));
        print_field(session->tables, "reason", results_text(backend, "reason"));
        if (*results_text(backend, "fix")) {
            print_field(session->tables, "fix", results_text(backend, "fix"));
        }
    }
}

int list_command(int argc, char **argv) {
    struct session session = {.lists_unavailable = true};
    const char *leaks_path = NULL;
    json_t *leaks = NULL;
    const struct command_option options[] = {
        SELECTION_OPTIONS(session),
        {"leaks", "FILE", "a result file of leak, to show what it tested", &leaks_path, false},
        JSON_OPTION(session),
        WORKER_OPTIONS(session)};
    const struct command_syntax syntax = {
        .usage = "list [OPTIONS]",
        .description = "Shows each backend's device, options and operations, or else why it is\n"
                       "unavailable and how to fix that.",
        .examples = LIST_EXAMPLES,
        .options = options,
        .option_count = COUNT_OF(options)};
    int status;
    if (parse_arguments(argc, argv, &syntax, &session.arena, NULL, &status) &&
        session_prepare(&session)) {
        file_uses_add(&session.files, (struct file_use){.path = leaks_path});
        leaks = leaks_path ? leak_record_read(leaks_path) : NULL;
        if (leaks_path && !leaks) {
            status = EXIT_BAD_INPUT;
        } else if (session_open(&session)) {
            leak_record_vet(leaks, leaks_path, session.results);
            print_all(&session, leaks);
        }
    }
    json_decref(leaks);
    return session_close(&session, status);
}
