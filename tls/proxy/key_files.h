/* Which key file goes with which certificate. */
#ifndef TLS_PROXY_KEY_FILES_H
#define TLS_PROXY_KEY_FILES_H

#include "harness/util/arguments.h"

/* Turns the lists given to --cert and --key (which may be NULL) into files, in pairs. A folder
 * stands for its *.crt or its *.key. Complains on failure. */
bool key_files_pair(struct arena *arena, const char *certificate_list, const char *key_list,
                    struct words *certificates, struct words *keys);

#endif
