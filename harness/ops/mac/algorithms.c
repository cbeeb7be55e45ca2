#include "harness/ops/algorithm.h"

#define HMAC(len) .key = {SECRET_KEY(ANY_LENGTH(len))}, .fields = {MESSAGE(1), DIGEST(len)}

const struct algorithm mac_algorithms[] = {
    {CB_GHASH, "ghash", .key = {SECRET_KEY(EXACTLY(16))},
     .fields = {MESSAGE(1),
                DIGEST(16),
                {"IV", "IV", CB_BUFFER_IV, CB_FIELD_SECRET, BETWEEN(0, 16, 16, 0)}}},
    {CB_HMAC_SHA1, "hmac-sha1", HMAC(20)},
    {CB_HMAC_SHA256, "hmac-sha256", HMAC(32)},
    {CB_HMAC_SHA384, "hmac-sha384", HMAC(48)},
    {CB_HMAC_SHA512, "hmac-sha512", HMAC(64)},
    {0},
};
