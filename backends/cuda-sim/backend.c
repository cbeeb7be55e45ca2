/* The host code of `cuda`, and the PTX that nvcc made for it, on our simulator. */
#include "backends/gpu/adapter.h"
#include "gpu/cuda/device.h"
#include "gpu/sim/ptxsim.h"

static const cb_option_help help[] = {GPU_OPTIONS};

static void collect_counters(void *sim, cb_report *report) {
    static const char *const by_class[PTXSIM_CLASSES] = {
        [PTXSIM_ARITHMETIC] = "arithmetic_instructions",
        [PTXSIM_MULTIPLY] = "multiply_instructions",
        [PTXSIM_LOGIC] = "logic_instructions",
        [PTXSIM_COMPARE] = "compare_instructions",
        [PTXSIM_MOVE] = "move_instructions",
        [PTXSIM_MEMORY] = "memory_instructions",
        [PTXSIM_WARP] = "exchange_instructions",
        [PTXSIM_CONTROL] = "control_instructions",
    };
    const ptxsim_counters counted = ptxsim_read_counters(sim);
    ptxsim_reset_counters(sim);
    if (!counted.launches) {
        return;
    }
    cb_report_add(report, "thread_instructions", counted.thread_instructions, 0);
    cb_report_add(report, "warp_instructions", counted.warp_instructions, 0);
    cb_report_add(report, "bank_conflicts", counted.bank_conflicts, 0);
    cb_report_add(report, "shared_accesses", counted.shared_accesses, 0);
    cb_report_add(report, "divergent_branches", counted.divergent_branches, 0);
    cb_report_add(report, "load_transactions", counted.load_transactions, 0);
    cb_report_add(report, "store_transactions", counted.store_transactions, 0);
    cb_report_add(report, "lane_use", counted.thread_instructions,
                  WARP * counted.warp_instructions);
    cb_report_add(report, "load_efficiency", counted.ideal_load_transactions,
                  counted.load_transactions);
    cb_report_add(report, "store_efficiency", counted.ideal_store_transactions,
                  counted.store_transactions);
    for (size_t i = 0; i < PTXSIM_CLASSES; i++) {
        cb_report_add(report, by_class[i], counted.thread_instructions_by_class[i], 0);
    }
}

static cb_status sim_open(const cb_option *options, uint64_t count, cb_info *info, void **instance,
                          cb_error *error) {
    option_reader reader = {options, count, error, CB_OK};
    const gpu_settings settings = gpu_read_settings(&reader);
    if (reader.status != CB_OK) {
        return reader.status;
    }
    ptxsim *sim = ptxsim_create(NULL);
    if (!sim) {
        return cb_fail(error, CB_NO_MEMORY, "no room for another simulated device");
    }
    gpu_device *device;
    gpu_error cause;
    const gpu_status opened = cuda_open_device(ptxsim_driver(), ptxsim_ordinal(sim),
                                               settings.streams, NULL, &device, &cause);
    cb_status status;
    if (opened == GPU_OK) {
        device->type = "simulator";
        status = gpu_backend_open(device, &settings, info, instance, error);
    } else {
        cause.fix = NULL; /* the host's advice is about real drivers */
        status = status_for_abi(opened, &cause, error);
    }
    if (status != CB_OK) {
        ptxsim_destroy(sim);
        return status;
    }
    queue *line = &((gpu_backend *)*instance)->line;
    line->collect_counters = collect_counters;
    line->counter_source = sim;
    info->clock = CB_CLOCK_COUNTED;
    return CB_OK;
}

static void sim_close(void *instance) {
    ptxsim *sim = ((gpu_backend *)instance)->line.counter_source;
    gpu_backend_close(instance);
    ptxsim_destroy(sim);
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "cuda-sim",
    .summary = "the cuda backend's host code and PTX on our simulator",
    .options = help,
    .option_count = CB_COUNT(help),
    .open = sim_open,
    .close = sim_close,
    GPU_BACKEND_CALLS,
};
