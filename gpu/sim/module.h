/* A PTX module. Loading finds its functions and places its variables; a kernel is decoded only when
 * it is asked for. */
#ifndef GPU_SIM_MODULE_H
#define GPU_SIM_MODULE_H

#include "gpu/sim/lexer.h"
#include "gpu/sim/memory.h"

struct function {
    struct text name;
    struct lexer header; /* just after `.entry` or `.func` */
    bool is_kernel;
};

struct variable {
    struct declaration declaration;
    enum space space;
    uint64_t address; /* each kernel places the shared ones for itself */
};

struct module {
    char *source;
    struct memory *memory;
    struct function *functions;
    struct variable *variables;
    size_t function_count, variable_count;
};

/* On failure this gives false and fills `fault`; the module must still be freed. */
bool module_load(struct module *module, const char *source, struct memory *memory,
                 struct sim_fault *fault);
void module_free(struct module *module);

/* NULL if there is none. */
const struct function *module_function(const struct module *module, struct text name);
const struct variable *module_variable(const struct module *module, struct text name);

#endif
