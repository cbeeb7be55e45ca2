/* The algorithms that the chosen backends make possible. */
#ifndef TLS_PROVIDER_OFFERS_H
#define TLS_PROVIDER_OFFERS_H

#include "tls/provider/loads.h"

/* Sets a bit for each family in `list`, or every bit if `list` is NULL. */
cb_status offers_parse_families(const char *list, unsigned *families, cb_error *error);

/* Fills `offered` from the pools, as their policies about timing allow. */
cb_status offers_make(struct provider *self, unsigned families, cb_error *error);

bool offers_are_empty(const struct provider *self);
void offers_free(struct provider *self);

#endif
