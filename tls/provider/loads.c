#include "tls/provider/loads.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "tls/provider/builtin.h"

/* A context cannot be freed, so the entry of a load that has ended is reused by the next one. The
 * list only grows, and is read without a lock. */
struct load {
    struct provider provider;
    void *context;
    atomic_bool is_in_use;
    struct load *next;
};

static _Atomic(struct load *) loads;

static struct load *find(const void *context) {
    struct load *load = loads;
    while (load->context != context) {
        load = load->next;
    }
    return load;
}

void *load_begin(void) {
    for (struct load *load = loads; load; load = load->next) {
        if (!atomic_exchange(&load->is_in_use, true)) {
            return load->context;
        }
    }
    static atomic_bool has_first;
    struct load *load = malloc(sizeof *load);
    void *context = !load                               ? NULL
                    : atomic_exchange(&has_first, true) ? builtin_new_context()
                                                        : builtin_context();
    if (!context) {
        free(load);
        return NULL;
    }
    *load = (struct load){.context = context, .is_in_use = true};
    while (!atomic_compare_exchange_weak(&loads, &load->next, load)) {
    }
    return context;
}

void load_end(void *context) {
    struct load *load = find(context);
    load->provider = (struct provider){0};
    load->is_in_use = false;
}

struct provider *provider_of(const void *context) {
    return &find(context)->provider;
}
