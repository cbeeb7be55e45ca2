/* Makes a backend of an exhibit, and lends it ref's arithmetic. */
#include <dlfcn.h>
#include <stdlib.h>

#include "backends/example/gallery/exhibit.h"

static const cb_backend_table *ref;
static void *ref_instance;

__attribute__((weak)) bool exhibit_compares_tags(void) {
    return false;
}

static cb_status frame_open(const cb_option *options, uint64_t option_count, cb_info *info,
                            void **instance, cb_error *error) {
    (void)instance;
    Dl_info self;
    char path[4096] = "";
    if (dladdr((void *)&ref, &self) && strrchr(self.dli_fname, '/')) {
        const int folder = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
        (void)snprintf(path, sizeof path, "%.*s/../lib/cipherbed/ref.so", folder, self.dli_fname);
    }
    void *library = *path ? dlopen(path, RTLD_NOW) : NULL;
    ref = library ? dlsym(library, "cb_backend_entry") : NULL;
    if (!ref) {
        return cb_unavailable(error, "cannot load ref", "make gallery");
    }
    const cb_status status = ref->open(options, option_count, info, &ref_instance, error);
    info->max_in_flight = exhibit_submit ? EXHIBIT_QUEUE : 0;
    if (exhibit_compares_tags()) {
        static const cb_capability comparing = CB_CAP_AES(CB_AES_GCM_DEC, CB_CAP_COMPARES_TAG);
        info->capabilities = &comparing;
        info->capability_count = 1;
    }
    return status;
}

static cb_bytes keep(uint8_t **storage, cb_bytes number) {
    const cb_bytes kept = {*storage, number.len};
    *storage = number.len ? mempcpy(*storage, number.data, number.len) : *storage;
    return kept;
}

static cb_status frame_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                   void **prepared, cb_error *error) {
    (void)instance;
    struct exhibit_key *key = malloc(sizeof *key + (size_t)4 * CB_MAX_NUMBER_BYTES);
    const cb_status status =
        key ? ref->prepare_key(ref_instance, op, material, &key->honest, error) : CB_NO_MEMORY;
    if (status != CB_OK) {
        free(key);
        return status;
    }
    for (size_t i = 0; i < sizeof key->secret; i++) {
        key->secret[i] = i < material->secret.len ? material->secret.data[i] : 0;
    }
    uint8_t *storage = key->storage;
    key->n = keep(&storage, material->n);
    key->exponent = keep(&storage, is(op, CB_MODEXP) ? material->d : material->e);
    key->p = keep(&storage, material->p);
    key->q = keep(&storage, material->q);
    *prepared = key;
    return CB_OK;
}

static void frame_free_key(void *instance, cb_op op, void *key) {
    (void)instance;
    ref->free_key(ref_instance, op, ((struct exhibit_key *)key)->honest);
    free(key);
}

void honest(cb_op op, cb_task *task) {
    struct exhibit_key *key = task->key;
    cb_work work = {.size = sizeof work, .op = op, .tasks = task, .count = 1};
    cb_error unused;
    task->key = key ? key->honest : NULL;
    ref->run(ref_instance, &work, &unused);
    task->key = key;
}

static cb_status frame_run(void *instance, cb_work *work, cb_error *error) {
    (void)instance;
    (void)error;
    exhibit_run(work->op, work->tasks, work->count);
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "exhibit",
    .summary = "ref with one mistake",
    .open = frame_open,
    .prepare_key = frame_prepare_key,
    .free_key = frame_free_key,
    .run = frame_run,
    .submit = exhibit_submit,
    .poll = exhibit_poll,
};
