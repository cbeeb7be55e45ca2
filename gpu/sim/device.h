/* A simulated device, its one context, and how a driver call finds them and its objects. The calls
 * that queue work are in streams.c, and those that make and free things are in objects.c. */
#ifndef GPU_SIM_DEVICE_H
#define GPU_SIM_DEVICE_H

#include "gpu/sim/module.h"
#include "gpu/sim/ptxsim.h"

enum object_kind { OBJECT_MODULE, OBJECT_KERNEL, OBJECT_PINNED, OBJECT_STREAM, OBJECT_EVENT };

struct work;

struct stream {
    struct work *first, *last;
    bool waits_for_default; /* it was made without CU_STREAM_NON_BLOCKING */
};

/* A handle is an object's serial number, which no other object of any device ever has. */
struct object {
    struct object *next;
    uintptr_t serial;
    enum object_kind kind;
    union {
        struct module module;
        struct {
            struct program program;
            const struct object *module;
            uint32_t dynamic_shared_limit;
        } kernel;
        struct {
            uint8_t *data;
            size_t size;
        } pinned;
        struct stream stream;
        struct {
            uintptr_t stream;
            uint64_t ticket; /* of the work that records it; 0 if none has */
            bool has_timing;
        } event;
    };
};

struct ptxsim {
    int ordinal;
    unsigned retained;
    uint64_t instruction_limit, tickets;
    struct memory memory;
    struct object *objects;
    struct stream default_stream;
    CUresult sticky;
    char sticky_text[SIM_FAULT_TEXT], fault[SIM_FAULT_TEXT];
    ptxsim_counters counters;
};

/* Declares ptxsim_cuInit and so on. */
#define DECLARE_CALL(name) __typeof__(name) ptxsim_##name;
CUDA_DRIVER_CALLS(DECLARE_CALL)
#undef DECLARE_CALL

/* Returns from the calling function if a step fails. */
#define TRY(step)                                                                                  \
    do {                                                                                           \
        CUresult result_ = (step);                                                                 \
        if (result_ != CUDA_SUCCESS) {                                                             \
            return result_;                                                                        \
        }                                                                                          \
    } while (0)

/* Keeps the reason for a failed call. `sim` may be NULL. */
SIM_PRINTF(3) void device_explain(ptxsim *sim, CUresult result, const char *format, ...);
#define REFUSE(sim, result, ...) (device_explain(sim, result, __VA_ARGS__), (CUresult)(result))
CUresult device_result(enum sim_failure failure);

CUresult device_find(CUdevice device, ptxsim **sim);
/* Frees the ordinal, so that no later call finds the device. */
void device_unlist(const ptxsim *sim);

/* The device of the thread's current context. Only device_enter fails after a fault. */
CUresult device_current(ptxsim **sim);
CUresult device_enter(ptxsim **sim);

/* NULL if the handle is not that of a live object of this device. */
struct object *object_find(const ptxsim *sim, enum object_kind kind, uintptr_t handle);
/* Like object_find, but a miss is the call's error. */
CUresult object_get(ptxsim *sim, enum object_kind kind, const void *handle, struct object **object);
/* device_enter, then object_get. */
CUresult enter_to_use(ptxsim **sim, enum object_kind kind, const void *handle,
                      struct object **object);

#endif
