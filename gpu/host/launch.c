#include "gpu/host/launch.h"

#include "gpu/host/arithmetic.h"

enum {
    /* Filling the tables must be a small part of a group's work. */
    AES_GROUPS_PER_UNIT = 3
};

const char *gpu_kernel_name(gpu_kernel kernel) {
    static const char *const names[GPU_KERNELS] = {
        [GPU_AES_ECB_ENCRYPT] = "aes_ecb_encrypt",
        [GPU_AES_ECB_DECRYPT] = "aes_ecb_decrypt",
        [GPU_AES_CBC_DECRYPT] = "aes_cbc_decrypt",
        [GPU_AES_CTR] = "aes_ctr",
        [GPU_AES_GCM] = "aes_gcm",
        [GPU_AES_CBC_ENCRYPT] = "aes_cbc_encrypt",
        [GPU_GHASH] = "ghash",
        [GPU_SHA1] = "sha1",
        [GPU_SHA256] = "sha256",
        [GPU_CRT_SPLIT] = "crt_split",
        [GPU_CRT_COMBINE] = "crt_combine",
        [GPU_POWER_SERIAL] = "power_serial",
        [GPU_POWER_SPREAD] = "power_spread",
        [GPU_POWER_SSLSHADER] = "power_sslshader",
    };
    return names[kernel];
}

bool gpu_kernel_is_aes(gpu_kernel kernel) {
    return kernel <= GPU_AES_CBC_ENCRYPT;
}

static gpu_grid covering(uint64_t items, uint64_t threads) {
    return (gpu_grid){(uint32_t)divide_up(items, threads), (uint32_t)threads};
}

gpu_grid gpu_grid_for(const gpu_launch *launch, const gpu_traits *traits, uint32_t max_threads) {
    const gpu_plan *plan = &launch->plan;
    const uint64_t most = traits->cpu_layout ? 1 : max_threads;
    const uint64_t flow_threads = smaller(FLOW_THREADS, most);
    const uint32_t units = plan->job_count * plan->moduli;

    switch (launch->kernel) {
    case GPU_AES_CBC_ENCRYPT:
    case GPU_SHA1:
    case GPU_SHA256:
    case GPU_CRT_COMBINE:
        return covering(plan->job_count, flow_threads);
    case GPU_GHASH:
        return covering(divide_up(plan->data_quads, TILE_QUADS), flow_threads);
    case GPU_CRT_SPLIT:
    case GPU_POWER_SERIAL:
        return covering(units, flow_threads);
    case GPU_POWER_SPREAD: {
        const uint32_t teams_in_warp = WARP / (plan->words / SPREAD_LIMBS);
        return covering(divide_up(units, teams_in_warp) * WARP, traits->spread_threads);
    }
    case GPU_POWER_SSLSHADER:
        return (gpu_grid){units, plan->words};
    case GPU_AES_ECB_ENCRYPT:
    case GPU_AES_ECB_DECRYPT:
    case GPU_AES_CBC_DECRYPT:
    case GPU_AES_CTR:
    case GPU_AES_GCM: {
        const uint64_t groups = smaller(divide_up(plan->data_quads, AES_THREADS),
                                        (uint64_t)traits->compute_units * AES_GROUPS_PER_UNIT);
        return (gpu_grid){(uint32_t)groups, (uint32_t)smaller(AES_THREADS, most)};
    }
    case GPU_KERNELS:
        break;
    }
    __builtin_unreachable();
}
