/* New files in one folder: all of them or none, and never in place of another file. */
#ifndef TLS_CERTS_OUTPUTS_H
#define TLS_CERTS_OUTPUTS_H

#include <openssl/bio.h>
#include <stdbool.h>

struct output {
    const char *path;
    bool is_secret; /* only its owner may read it */
    BIO *text;      /* in memory */
};

/* Both complain when they return false. The first makes the folder if it is missing; ask it before
 * long work. */
bool outputs_can_write(const char *folder, const struct output *outputs, size_t count);
bool outputs_write(const struct output *outputs, size_t count);

#endif
