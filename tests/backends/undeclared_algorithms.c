/* Usage: undeclared-algorithms PLUGIN
 *
 * Calls a backend directly, without the library's check of its capabilities, with every algorithm
 * number that it did not declare. Prints how many it declared and how many it refused. */
#include <cipherbed/backend.h>
#include <dlfcn.h>
#include <stdbool.h>

static bool is_declared(const cb_info *info, uint32_t algorithm) {
    for (uint64_t i = 0; i < info->capability_count; i++) {
        if (info->capabilities[i].algorithm == algorithm) {
            return true;
        }
    }
    return false;
}

static bool refuses(const cb_backend_table *backend, void *instance, cb_op op) {
    uint8_t bytes[64] = {1};
    const cb_key_material material = {.size = sizeof material, .secret = {bytes, 16}};
    cb_task task = {.in = bytes, .out = bytes, .len = 16, .iv = bytes, .aad = bytes};
    cb_work work = {.size = sizeof work, .op = op, .tasks = &task, .count = 1};
    cb_error error;
    return backend->prepare_key(instance, op, &material, &task.key, &error) == CB_UNSUPPORTED &&
           (backend->run ? backend->run : backend->submit)(instance, &work, &error) ==
               CB_UNSUPPORTED;
}

int main(int argc, char **argv) {
    /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): loading it is the purpose */
    void *plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    const cb_backend_table *backend = plugin ? dlsym(plugin, "cb_backend_entry") : NULL;
    cb_info info = {.size = sizeof info};
    void *instance = NULL;
    cb_error error = {"cannot load the plug-in", ""};
    if (!backend || backend->open(NULL, 0, &info, &instance, &error) != CB_OK) {
        (void)fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    unsigned declared = 0, refused = 0;
    for (uint32_t algorithm = 0; algorithm <= UINT16_MAX; algorithm++) {
        if (is_declared(&info, algorithm)) {
            declared++;
        } else {
            refused += refuses(backend, instance, CB_OP(algorithm, 128));
        }
    }
    printf("%u %u\n", declared, refused);
    backend->close(instance);
    return 0;
}
