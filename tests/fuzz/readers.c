/* Every reader of vector files, as `check` and as `answer` use them. */
#include <stdlib.h>
#include <string.h>

#include "harness/check/plan.h"
#include "harness/formats/vector_file.h"
#include "harness/ops/families.h"
#include "tests/fuzz/fuzz.h"

static void plan(const struct vector_set *set) {
    const struct vector_case **cases = xcalloc(set->count, sizeof(const struct vector_case *));
    for (size_t i = 0; i < set->count; i++) {
        cases[i] = &set->cases[i];
    }
    struct plan planned = {0};
    plan_add(&planned, "input", cases, set->count);
    plan_draw(&planned, 1);
    plan_free(&planned);
    free((void *)cases);
}

static void respond(const char *text, const struct vector_set *set) {
    static const struct job checkpoints[MONTE_CARLO_CHECKPOINTS];
    struct answer *answers = xcalloc(set->count, sizeof *answers);
    for (size_t i = 0; i < set->count; i++) {
        const bool chained = set->cases[i].is_chained;
        answers[i] = (struct answer){.is_given = !set->cases[i].skip,
                                     .is_refusal = i % 2,
                                     .checkpoints = chained ? checkpoints : NULL};
    }
    FILE *nowhere = fopen("/dev/null", "w");
    if (nowhere) {
        response_write(nowhere, text, set, answers);
        (void)fclose(nowhere);
    }
    free(answers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = text_normalise(memcpy(xcalloc(size + 1, 1), data, size), &size);
    for (int is_request = 0; is_request < 2; is_request++) {
        struct vector_set set = {.is_request = is_request};
        cb_error error = {0};
        if (!vector_text_read(&(struct vector_source){.path = "input", .name = "input"},
                              xstrdup(text), (struct vector_scope){.catalogue = vector_catalogue()},
                              &set, &error)) {
            if (!strstr(error.message, "input")) {
                abort(); /* every refusal names the file */
            }
        } else if (is_request) {
            respond(text, &set);
        } else {
            plan(&set);
        }
        vector_set_free(&set);
    }
    free(text);
    return 0;
}
