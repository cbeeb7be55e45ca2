/* Finding a backend's file from its name. */
#ifndef HARNESS_CORE_DISCOVERY_H
#define HARNESS_CORE_DISCOVERY_H

#include <cipherbed/cipherbed.h>
#include <limits.h>

/* A name with a slash, or that ends in ".so", is a path already. The build leaves NAME.unavailable,
 * a line of reason and a line of remedy, in place of a NAME.so that it could not make. */
cb_status find_backend_file(const char *name, char path[PATH_MAX], cb_error *error);

#endif
