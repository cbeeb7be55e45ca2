/* The syntax that the test files of OpenSSL, BoringSSL and Botan share. A stanza is the lines of
 * one case, each "name = value" or "name: value", up to a blank line. */
#ifndef HARNESS_FORMATS_STANZAS_H
#define HARNESS_FORMATS_STANZAS_H

#include "harness/formats/cavp_records.h"

#define MAX_STANZA_FIELDS 64

struct stanza_field {
    const char *name;
    struct value value;
    bool used;
};

/* Set `records`, and zero the rest. */
struct stanza {
    struct record_reader *records; /* for its lines, its set and its failures */
    const char *section;           /* Botan's "[AES-128/GCM]", or NULL */
    struct stanza_field fields[MAX_STANZA_FIELDS], pending;
    size_t count;
};

/* Recovers from the last stanza's failure, if any, and reads the next; false at the end. A PEM
 * block is a field called PEM. */
bool stanza_next(struct stanza *stanza);

/* Below, `names` is a pattern that ignores case, such as "IV|Nonce". */
bool name_matches(const char *names, const char *name);
bool stanza_has(const struct stanza *stanza, const char *names);

/* The first such field that is not yet used, which it then is; or NULL. */
struct stanza_field *stanza_take(struct stanza *stanza, const char *names);

/* Its text, or "". */
const char *stanza_text(struct stanza *stanza, const char *names);

/* Hex or "text". These two fail the stanza if the field is absent or malformed. */
cb_bytes stanza_bytes(struct stanza *stanza, const char *names);

/* Hex; under a section, as Botan has it, decimal unless it starts with 0x. */
cb_bytes stanza_number(struct stanza *stanza, const char *names);

#endif
