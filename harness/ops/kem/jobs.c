#include "harness/ops/families.h"

static double work(cb_op op, const struct job *job) {
    (void)op, (void)job;
    return 20000;
}
static struct floor no_floor(const json_t *instructions, cb_op op, uint64_t batch, double len) {
    (void)instructions, (void)op, (void)batch, (void)len;
    return (struct floor){INFINITY, ""};
}
FAMILY_JOBS(kem, NULL, random_secret, NULL, NULL, ask_oracle, work, no_floor);
