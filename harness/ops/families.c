#include "harness/ops/families.h"

#include "harness/ops/algorithm.h"
#include "harness/util/terminal.h"

#define DECLARE(family, number)                                                                    \
    extern const struct family_jobs family##_jobs;                                                 \
    extern const struct family_formats family##_formats;
#define LIST(family, number) {number, &family##_jobs, &family##_formats},

EACH_FAMILY(DECLARE)
const struct family families[] = {EACH_FAMILY(LIST){0}};

const struct family *family_of(cb_op op) {
    const struct family *family = families;
    while (family->number && family->number != CB_OP_ALGORITHM(op) >> 8) {
        family++;
    }
    return family;
}

bool option_suits(cb_op op, const char *option, const char *value, bool allowed, bool needed) {
    char name[CB_OP_NAME_SIZE];
    return (value ? allowed : !needed) ||
           reject("%s %s --%s", cb_op_name(op, name), value ? "takes no" : "needs", option);
}
