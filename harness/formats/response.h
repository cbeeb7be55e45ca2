/* Writes the response to a request, in the request's own format. */
#ifndef HARNESS_FORMATS_RESPONSE_H
#define HARNESS_FORMATS_RESPONSE_H

#include <stdio.h>

#include "harness/formats/vector_case.h"

struct checkpoint {
    cb_bytes key, iv, in, out;
};

struct answer {
    bool is_given;   /* otherwise the response leaves the case out */
    bool is_refusal; /* a bad tag or signature, or an input out of range */
    cb_bytes out, tag;
    const struct checkpoint *checkpoints; /* MONTE_CARLO_CHECKPOINTS of them, or NULL */
};

/* `text` is the request, from which the set was read. There is an answer for each case. */
void response_write(FILE *stream, const char *text, const struct vector_set *set,
                    const struct answer *answers);

#endif
