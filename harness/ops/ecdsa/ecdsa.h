/* The places of the fields. */
#ifndef HARNESS_OPS_ECDSA_ECDSA_H
#define HARNESS_OPS_ECDSA_ECDSA_H

#include "harness/ops/ecdh/curve.h"

enum { SIGNED_DIGEST, SIGNATURE, NONCE };
enum { PUBLIC_KEY, /* SIGNATURE, */ VERIFIED_DIGEST = 2 };

#endif
