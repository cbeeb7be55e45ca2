/* ML-KEM-768, with the sizes of FIPS 203's table 3. Its key checks are the backend's. */
#include "harness/ops/algorithm.h"

#define EK(direction) direction("EK", "encapsulation key", 0, 1184)
#define DK(direction) direction("DK", "decapsulation key", CB_FIELD_SECRET, 2400)
#define CIPHERTEXT(direction) direction("Ciphertext", "ciphertext", 0, 1088)
#define SHARED_SECRET OUTPUT("Out", "shared secret", CB_FIELD_SECRET, 32)

const struct algorithm kem_algorithms[] = {
    {CB_ML_KEM_768_KEYGEN, "ml-kem-768-keygen",
     .fields = {INPUT("Random", "seed", CB_FIELD_SECRET, 64), EK(OUTPUT), DK(OUTPUT)}},
    {CB_ML_KEM_768_ENCAPS, "ml-kem-768-encaps",
     .fields = {EK(INPUT), INPUT("Random", "seed", CB_FIELD_SECRET, 32), CIPHERTEXT(OUTPUT),
                SHARED_SECRET},
     .rejects = "the encapsulation key has a coefficient that is not below 3329"},
    {CB_ML_KEM_768_DECAPS, "ml-kem-768-decaps",
     .fields = {DK(INPUT), CIPHERTEXT(INPUT), SHARED_SECRET},
     .rejects = "the decapsulation key does not hold the hash of its encapsulation key"},
    {0},
};
