#include <stdlib.h>

#include "backends/example/leaky/exhibit.h"
#include "backends/options.h"

static const cb_option_help mended_help = {"mended", "no|yes", "take the leak out (default: no)"};

/* The instance is not NULL if it is mended. */
static cb_status frame_open(const cb_option *options, uint64_t option_count, cb_info *info,
                            void **instance, cb_error *error) {
    option_reader reader = {options, option_count, error, CB_OK};
    *instance = option_choice(&reader, &mended_help, 0) ? info : NULL;
    info->capabilities = &exhibit.capability;
    info->capability_count = 1;
    return reader.status;
}

static cb_status frame_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                   void **key, cb_error *error) {
    (void)instance, (void)op;
    *key = calloc(1, exhibit.key_size);
    if (!*key) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    exhibit.prepare_key(*key, material);
    return CB_OK;
}

static void frame_free_key(void *instance, cb_op op, void *key) {
    (void)instance, (void)op;
    cb_wipe(key, exhibit.key_size);
    free(key);
}

static cb_status frame_run(void *instance, cb_work *work, cb_error *error) {
    (void)error;
    for (uint64_t i = 0; i < work->count; i++) {
        exhibit.run(&work->tasks[i], instance != NULL);
    }
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "exhibit",
    .summary = "right answers, in a time that gives a secret away",
    .options = &mended_help,
    .option_count = 1,
    .open = frame_open,
    .prepare_key = frame_prepare_key,
    .free_key = frame_free_key,
    .run = frame_run,
};
