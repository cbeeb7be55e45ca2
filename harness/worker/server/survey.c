#include <fnmatch.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "build_info.h"
#include "harness/ops/instructions.h"
#include "harness/worker/server/core_clock.h"
#include "harness/worker/server/core_kind.h"
#include "harness/worker/server/cores.h"
#include "harness/worker/server/requests.h"

/* The value on the first line of `path` that reads "name: value" or "name=value", or `fallback`. */
static const char *file_field(struct arena *arena, const char *path, const char *name,
                              const char *fallback) {
    const char *value = fallback;
    FILE *file = fopen(path, "re");
    if (!file) {
        return value;
    }
    char line[4096];
    while (value == fallback && fgets(line, sizeof line, file)) {
        if (strncmp(line, name, strlen(name)) != 0) {
            continue;
        }
        const char *rest = line + strlen(name);
        rest += strspn(rest, " \t");
        if (*rest == ':' || *rest == '=') {
            rest += 1 + strspn(rest + 1, " \"");
            value = arena_copy(arena, rest, strcspn(rest, "\"\n"));
        }
    }
    (void)fclose(file);
    return value;
}

#if defined(__x86_64__)
#include <cpuid.h>

/* From CPUID, since under an emulator /proc/cpuinfo describes the host. */
static const char *cpu_name(struct arena *arena) {
    unsigned brand[13] = {0}, version = 0, unused;
    for (unsigned i = 0; i < 3; i++) {
        unsigned *words = brand + 4 * i;
        __get_cpuid(0x80000002 + i, words, words + 1, words + 2, words + 3);
    }
    __get_cpuid(1, &version, &unused, &unused, &unused);
    const char *name = (const char *)brand + strspn((const char *)brand, " ");
    int len = (int)strlen(name);
    while (len > 0 && name[len - 1] == ' ') {
        len--;
    }
    return arena_printf(arena, "%.*s (family %u, model %u)", len, name,
                        ((version >> 8) & 15) + ((version >> 20) & 255),
                        ((version >> 4) & 15) + ((version >> 12) & 0xf0));
}
#else
static const char *cpu_name(struct arena *arena) {
    const char *part = file_field(arena, "/proc/cpuinfo", "CPU part", NULL);
    const char *name = part ? arena_printf(arena, "Arm part %s", part) : "unknown";
    name = file_field(arena, "/proc/cpuinfo", "cpu", name);
    return file_field(arena, "/proc/cpuinfo", "model name", name);
}
#endif

struct name_list {
    struct arena *arena;
    const char **names;
    size_t count;
};

static void add_name(const char *name, void *context) {
    struct name_list *list = context;
    list->names = grow(list->names, list->count, sizeof *list->names);
    list->names[list->count++] = arena_copy(list->arena, name, strlen(name));
}

/* The variables that choose a library, or the code that it runs. */
static bool changes_a_path(const char *setting) {
    static const char *const patterns[] = {"OPENSSL_*cap=*",
                                           "OPENSSL_CONF=*",
                                           "OPENSSL_MODULES=*",
                                           "LD_LIBRARY_PATH=*",
                                           "LD_PRELOAD=*",
                                           "GLIBC_TUNABLES=*",
                                           "POCL_*=*",
                                           "OCL_ICD_*=*",
                                           "CUDA_VISIBLE_DEVICES=*",
                                           "CIPHERBED_BACKEND_PATH=*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], setting, 0) == 0) {
            return true;
        }
    }
    return false;
}

/* A path may name its user, so a hash (FNV-1a) stands for it. */
static const char *without_paths(struct arena *arena, const char *value) {
    uint32_t hash = 2166136261U;
    for (const char *c = value; *c; c++) {
        hash = (hash ^ (unsigned char)*c) * 16777619U;
    }
    return strchr(value, '/') ? arena_printf(arena, "path#%08x", (unsigned)hash) : value;
}

/* Adds a fact named $VARIABLE for each. */
static void add_environment(struct arena *arena, struct survey *survey) {
    size_t variables = 0;
    while (environ[variables]) {
        variables++;
    }
    cb_fact *facts = arena_alloc(arena, survey->machine_count + variables, sizeof *facts);
    survey->machine = memcpy(facts, survey->machine, survey->machine_count * sizeof *facts);
    for (char **setting = environ; *setting; setting++) {
        if (changes_a_path(*setting)) {
            const int name_len = (int)strcspn(*setting, "=");
            facts[survey->machine_count++] =
                (cb_fact){arena_printf(arena, "$%.*s", name_len, *setting),
                          without_paths(arena, *setting + name_len + 1)};
        }
    }
}

/* A counter belongs to one kind of core, so this asks on the kind that benchmarks use. */
static const char *cycle_source(void) {
    struct cores cores;
    cores_choose(&cores, 1);
    cores_pin(&cores, pthread_self(), 0);
    const char *source = core_clock_source();
    cores_release(&cores);
    return source;
}

void take_survey(struct arena *arena, struct survey *survey) {
    struct utsname system = {0};
    uname(&system);
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    const char *distribution = file_field(arena, "/etc/os-release", "PRETTY_NAME", "unknown");
    /* The rest of a kernel's release is free text, and may name its builder. */
    const int release_len = (int)strspn(system.release, "0123456789.");
    const char *features = x86_features(arena);
    const cb_fact machine[] = {
        {"cpu", cpu_name(arena)},
        {"architecture", arena_printf(arena, "%s", system.machine)},
        {"cores", arena_printf(arena, "%d", cores)},
        {"features", *features ? features : file_field(arena, "/proc/cpuinfo", "Features", "")},
        {"core_kind", core_kind()->name},
        {"cycle_source", cycle_source()},
        {"os", arena_printf(arena, "%s, %s %.*s", distribution, system.sysname, release_len,
                            system.release)},
        {"compiler", BUILD_COMPILER},
        {"flags", BUILD_FLAGS},
        {"version", cb_version()},
        {"commit", BUILD_COMMIT},
    };
    *survey = (struct survey){.machine = machine, .machine_count = COUNT_OF(machine)};
    add_environment(arena, survey);

    struct name_list list = {.arena = arena};
    cb_each_backend(add_name, &list);
    survey->backends = arena_copy(arena, list.names, list.count * sizeof *list.names);
    survey->backend_count = list.count;
    free(list.names);
}
