/* `ref` with one flaw, chosen by an option, which `check` must catch. */
#include <cipherbed/backend.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#define UNLUCKY_LENGTH 55

static const cb_backend_table *ref;
static const char *flaw;

static bool flaw_is(const char *name) {
    return strcmp(flaw, name) == 0;
}

static cb_status flawed_open(const cb_option *options, uint64_t option_count, cb_info *info,
                             void **instance, cb_error *error) {
    flaw = cb_option_value(options, option_count, "flaw", "none");
    Dl_info self;
    char path[4096];
    if (!dladdr(&flaw, &self)) {
        return cb_unavailable(error, "cannot find myself", "");
    }
    const int folder = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
    (void)snprintf(path, sizeof path, "%.*s/../lib/cipherbed/ref.so", folder, self.dli_fname);
    void *library = dlopen(path, RTLD_NOW);
    ref = library ? dlsym(library, "cb_backend_entry") : NULL;
    if (!ref) {
        return cb_unavailable(error, "cannot load ref", "make backend-ref");
    }
    const cb_status status = ref->open(NULL, 0, info, instance, error);
    if (flaw_is("sha1-only")) {
        static const cb_capability sha1 = CB_CAP_HASH(CB_SHA1, 0);
        info->capabilities = &sha1;
        info->capability_count = 1;
    }
    return status;
}

static void flawed_close(void *instance) {
    if (ref->close) {
        ref->close(instance);
    }
}

static cb_status flawed_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                    void **key, cb_error *error) {
    return ref->prepare_key(instance, op, material, key, error);
}

static void flawed_free_key(void *instance, cb_op op, void *key) {
    ref->free_key(instance, op, key);
}

static void spoil(cb_task *task, uint64_t batch) {
    const bool unlucky = task->len == UNLUCKY_LENGTH;
    if ((flaw_is("byte") && unlucky) || (flaw_is("in-place") && task->in == task->out)) {
        task->out[3] ^= 1;
    } else if (flaw_is("tag")) {
        task->tag[15] ^= 1;
    } else if (flaw_is("decline") && unlucky) {
        task->status = CB_UNSUPPORTED;
        memset(task->out, 0,
               task->in == task->out ? task->len : 0); /* puts back the input, all zeros */
    } else if ((flaw_is("crash") && unlucky) || flaw_is("always-crash") ||
               (flaw_is("crowd") && batch > 20)) {
        (void)raise(SIGKILL);
    } else if (flaw_is("slow")) {
        usleep((useconds_t)(400 + 6 * task->len)); /* about 10,000 blocks a second */
    } else if (flaw_is("hang") && unlucky) {
        sleep(600);
    }
}

static cb_status flawed_run(void *instance, cb_work *work, cb_error *error) {
    const cb_status status = flaw_is("idle") ? CB_OK : ref->run(instance, work, error);
    for (uint64_t i = 0; i < work->count; i++) {
        spoil(&work->tasks[i], work->count);
    }
    return status;
}

static const cb_option_help help[] = {{"flaw", "NAME", "what to get wrong (default: none)"}};

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "flawed",
    .summary = "ref with one flaw",
    .options = help,
    .option_count = CB_COUNT(help),
    .open = flawed_open,
    .close = flawed_close,
    .prepare_key = flawed_prepare_key,
    .free_key = flawed_free_key,
    .run = flawed_run,
};
