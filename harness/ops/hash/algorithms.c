#include "harness/ops/algorithm.h"

const struct algorithm hash_algorithms[] = {
    {CB_SHA1, "sha1", .fields = {MESSAGE(1), DIGEST(20)}},
    {CB_SHA256, "sha256", .fields = {MESSAGE(1), DIGEST(32)}},
    {0},
};
