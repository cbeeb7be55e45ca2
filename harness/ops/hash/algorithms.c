#include "harness/ops/algorithm.h"

const struct algorithm hash_algorithms[] = {
    {CB_SHA1, "sha1", .fields = {MESSAGE(1), DIGEST(20)}},
    {CB_SHA256, "sha256", .fields = {MESSAGE(1), DIGEST(32)}},
    {CB_SHA384, "sha384", .fields = {MESSAGE(1), DIGEST(48)}},
    {CB_SHA512, "sha512", .fields = {MESSAGE(1), DIGEST(64)}},
    {0},
};
