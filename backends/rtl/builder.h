/* Has a user's design built, by `cipherbed synth`, and loads it. */
#ifndef BACKENDS_RTL_BUILDER_H
#define BACKENDS_RTL_BUILDER_H

#include <cipherbed/backend.h>

enum { MAX_BUILT_FACTS = 40, MAX_ANSWER_BYTES = 16384 };

typedef struct built_design {
    const void *entry;
    cb_fact facts[MAX_BUILT_FACTS];
    size_t fact_count;
    char answer[MAX_ANSWER_BYTES]; /* holds the facts' text */
} built_design;

/* `symbol` names the entry. CB_REJECTED if the design is at fault, and CB_UNAVAILABLE if a tool is
 * missing. */
cb_status build_design(built_design *built, const cb_option *options, uint64_t option_count,
                       const char *symbol, cb_error *error);

#endif
