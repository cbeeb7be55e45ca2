/* What a backend declares about the work that it would be trusted with. */
#ifndef HARNESS_UTIL_CAPABILITIES_H
#define HARNESS_UTIL_CAPABILITIES_H

#include <cipherbed/cipherbed.h>

/* In order, so that the least of several describes them all. */
enum support { SUPPORT_NONE, SUPPORT_VARIABLE_TIME, SUPPORT_CONSTANT_TIME };

static inline enum support support_of(const cb_capability *capability) {
    return !capability                                ? SUPPORT_NONE
           : capability->flags & CB_CAP_CONSTANT_TIME ? SUPPORT_CONSTANT_TIME
                                                      : SUPPORT_VARIABLE_TIME;
}

/* The worst over the sizes that the backend has. */
static inline enum support algorithm_support(const cb_info *info, uint32_t algorithm) {
    enum support support = SUPPORT_NONE;
    for (uint64_t i = 0; i < info->capability_count && support != SUPPORT_VARIABLE_TIME; i++) {
        if (info->capabilities[i].algorithm == algorithm) {
            support = support_of(&info->capabilities[i]);
        }
    }
    return support;
}

#endif
