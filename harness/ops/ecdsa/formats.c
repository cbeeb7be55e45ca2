#include "harness/ops/families.h"

static const struct layout layouts[] = {{0}};
FAMILY_FORMATS(ecdsa, layouts, NULL, NULL);
