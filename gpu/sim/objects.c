/* The driver calls that make and free modules, memory, streams and events, and those that free
 * all of them with the context or the device. */
#include <stdatomic.h>
#include <stdlib.h>

#include "gpu/sim/decoder.h"
#include "gpu/sim/streams.h"

static void *handle_of(const struct object *object) {
    return (void *)object->serial; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
}

static CUresult object_add(ptxsim *sim, enum object_kind kind, struct object **object) {
    /* Small numbers name the default streams. */
    static _Atomic uintptr_t next_serial = 0x100;
    *object = calloc(1, sizeof **object);
    if (!*object) {
        return REFUSE(sim, CUDA_ERROR_OUT_OF_MEMORY, "the simulator ran out of host memory");
    }
    (*object)->serial = atomic_fetch_add(&next_serial, 1);
    (*object)->kind = kind;
    (*object)->next = sim->objects;
    sim->objects = *object;
    return CUDA_SUCCESS;
}

/* How a call that makes an object begins. */
static CUresult enter_to_make(ptxsim **sim, enum object_kind kind, struct object **object) {
    TRY(device_enter(sim));
    return object_add(*sim, kind, object);
}

static void object_remove(ptxsim *sim, struct object *object) {
    struct object **link = &sim->objects;
    while (*link != object) {
        link = &(*link)->next;
    }
    *link = object->next;
    if (object->kind == OBJECT_MODULE) {
        module_free(&object->module);
    } else if (object->kind == OBJECT_KERNEL) {
        program_free(&object->kernel.program);
    } else if (object->kind == OBJECT_PINNED) {
        free(object->pinned.data);
    }
    free(object);
}

static CUresult remove_kernels(ptxsim *sim, const struct object *module) {
    if (sim->sticky) {
        streams_finish(sim);
    } else if (streams_need_module(sim, module)) {
        return REFUSE(sim, CUDA_ERROR_ILLEGAL_STATE, "a kernel of the module is still queued");
    }
    for (struct object *object = sim->objects, *next; object; object = next) {
        next = object->next;
        if (object->kind == OBJECT_KERNEL && object->kernel.module == module) {
            object_remove(sim, object);
        }
    }
    return CUDA_SUCCESS;
}

/* Unlike every other call, one that frees something works after a fault. */
static CUresult destroy(enum object_kind kind, const void *handle) {
    ptxsim *sim;
    struct object *object;
    TRY(device_current(&sim));
    TRY(object_get(sim, kind, handle, &object));
    if (kind == OBJECT_STREAM) {
        stream_finish(sim, &object->stream);
    } else if (kind == OBJECT_MODULE) {
        TRY(remove_kernels(sim, object));
    }
    object_remove(sim, object);
    return CUDA_SUCCESS;
}

size_t ptxsim_live_objects(const ptxsim *sim) {
    size_t count = 0;
    for (const struct object *object = sim->objects; object; object = object->next) {
        count += object->kind != OBJECT_KERNEL;
    }
    for (size_t i = 0; i < sim->memory.count; i++) {
        count += sim->memory.regions[i].data && !sim->memory.regions[i].in_module;
    }
    return count;
}

static CUresult discard(ptxsim *sim, struct object *object, const struct sim_fault *fault) {
    object_remove(sim, object);
    return REFUSE(sim, device_result(fault->failure), "%s", fault->text);
}

CUresult ptxsim_cuModuleLoadData(CUmodule *module, const void *image) {
    ptxsim *sim;
    struct object *object;
    struct sim_fault fault;
    TRY(enter_to_make(&sim, OBJECT_MODULE, &object));
    if (!module_load(&object->module, image, &sim->memory, &fault)) {
        return discard(sim, object, &fault);
    }
    *module = handle_of(object);
    return CUDA_SUCCESS;
}

CUresult ptxsim_cuModuleUnload(CUmodule module) {
    return destroy(OBJECT_MODULE, module);
}

CUresult ptxsim_cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ptxsim *sim;
    struct object *owner, *object;
    struct sim_fault fault;
    TRY(enter_to_use(&sim, OBJECT_MODULE, module, &owner));
    for (object = sim->objects; object; object = object->next) {
        if (object->kind == OBJECT_KERNEL && object->kernel.module == owner &&
            !strcmp(object->kernel.program.name, name)) {
            *function = handle_of(object);
            return CUDA_SUCCESS;
        }
    }
    TRY(object_add(sim, OBJECT_KERNEL, &object));
    if (!decode_kernel(&owner->module, name, &object->kernel.program, &fault)) {
        return discard(sim, object, &fault);
    }
    object->kernel.module = owner;
    object->kernel.dynamic_shared_limit = MAX_STATIC_SHARED - object->kernel.program.shared_bytes;
    *function = handle_of(object);
    return CUDA_SUCCESS;
}

CUresult ptxsim_cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    ptxsim *sim;
    struct object *object;
    TRY(enter_to_use(&sim, OBJECT_KERNEL, function, &object));
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        return REFUSE(sim, CUDA_ERROR_NOT_SUPPORTED, "function attribute %d is not simulated",
                      attribute);
    }
    if ((uint32_t)value > MAX_OPT_IN_SHARED - object->kernel.program.shared_bytes) {
        return REFUSE(sim, CUDA_ERROR_INVALID_VALUE,
                      "a block has at most %d bytes of shared memory", MAX_OPT_IN_SHARED);
    }
    object->kernel.dynamic_shared_limit = (uint32_t)value;
    return CUDA_SUCCESS;
}

CUresult ptxsim_cuMemAlloc(CUdeviceptr *address, size_t size) {
    ptxsim *sim;
    TRY(device_enter(&sim));
    if (!size) {
        return REFUSE(sim, CUDA_ERROR_INVALID_VALUE, "an allocation cannot be empty");
    }
    *address = memory_allocate(&sim->memory, size);
    return *address ? CUDA_SUCCESS
                    : REFUSE(sim, CUDA_ERROR_OUT_OF_MEMORY, "the device has no room for %zu bytes",
                             size);
}

CUresult ptxsim_cuMemFree(CUdeviceptr address) {
    ptxsim *sim;
    TRY(device_current(&sim));
    struct region *region = memory_region(&sim->memory, address);
    if (!region || !region->data || region->in_module || region_offset(address)) {
        return REFUSE(sim, CUDA_ERROR_INVALID_VALUE,
                      "0x%llx is not an allocation of the current context", address);
    }
    memory_free(&sim->memory, region);
    return CUDA_SUCCESS;
}

CUresult ptxsim_cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    enum { PAGE = 4096 };
    ptxsim *sim;
    struct object *object;
    TRY(device_enter(&sim));
    if (!size || (flags & ~(unsigned)(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_WRITECOMBINED))) {
        return REFUSE(sim, CUDA_ERROR_INVALID_VALUE, "pinned memory cannot be empty or mapped");
    }
    TRY(object_add(sim, OBJECT_PINNED, &object));
    if (posix_memalign(pointer, PAGE, size)) {
        object_remove(sim, object);
        return REFUSE(sim, CUDA_ERROR_OUT_OF_MEMORY, "the host has no room for %zu bytes", size);
    }
    object->pinned.data = *pointer;
    object->pinned.size = size;
    return CUDA_SUCCESS;
}

CUresult ptxsim_cuMemFreeHost(void *pointer) {
    ptxsim *sim;
    TRY(device_current(&sim));
    for (struct object *object = sim->objects; object; object = object->next) {
        if (object->kind == OBJECT_PINNED && object->pinned.data == pointer) {
            object_remove(sim, object);
            return CUDA_SUCCESS;
        }
    }
    return REFUSE(sim, CUDA_ERROR_INVALID_VALUE,
                  "this is not a pinned buffer of the current context");
}

CUresult ptxsim_cuStreamCreate(CUstream *stream, unsigned flags) {
    ptxsim *sim;
    struct object *object;
    TRY(enter_to_make(&sim, OBJECT_STREAM, &object));
    object->stream.waits_for_default = !(flags & CU_STREAM_NON_BLOCKING);
    *stream = handle_of(object);
    return CUDA_SUCCESS;
}

CUresult ptxsim_cuStreamDestroy(CUstream stream) {
    return destroy(OBJECT_STREAM, stream);
}

CUresult ptxsim_cuEventCreate(CUevent *event, unsigned flags) {
    ptxsim *sim;
    struct object *object;
    TRY(enter_to_make(&sim, OBJECT_EVENT, &object));
    object->event.has_timing = !(flags & CU_EVENT_DISABLE_TIMING);
    *event = handle_of(object);
    return CUDA_SUCCESS;
}

CUresult ptxsim_cuEventDestroy(CUevent event) {
    return destroy(OBJECT_EVENT, event);
}

static void reset(ptxsim *sim) {
    sim->sticky = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    streams_finish(sim);
    while (sim->objects) {
        object_remove(sim, sim->objects);
    }
    memory_free_all(&sim->memory);
    sim->sticky = CUDA_SUCCESS;
}

void ptxsim_destroy(ptxsim *sim) {
    if (sim) {
        device_unlist(sim);
        reset(sim);
        free(sim->memory.regions);
        free(sim);
    }
}

CUresult ptxsim_cuDevicePrimaryCtxRelease(CUdevice device) {
    ptxsim *sim;
    TRY(device_find(device, &sim));
    if (!sim->retained) {
        return REFUSE(sim, CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    }
    if (!--sim->retained) {
        reset(sim);
    }
    return CUDA_SUCCESS;
}
