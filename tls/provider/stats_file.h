/* The file that CIPHERBED_STATS names, which gets the counters at exit. */
#ifndef TLS_PROVIDER_STATS_FILE_H
#define TLS_PROVIDER_STATS_FILE_H

#include <cipherbed/cipherbed.h>

/* Fails if writing the file would destroy another. */
cb_status stats_file_start(cb_error *error);

#endif
