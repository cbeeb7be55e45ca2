#include "gpu/adapter/adapter.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/host/arithmetic.h"
#include "gpu/kernels/sha.h"

enum { DEFAULT_STREAMS = 4, LEAST_MEMORY = 64 << 10, MAX_BITS = 32 * MAX_NUMBER_WORDS };

/* Enough for the largest job: a message, an IV and AAD, each at the library's limit. */
#define MOST_MEMORY (4 * CB_MAX_MESSAGE_BYTES)

/* ---- Options --------------------------------------------------------------------------------- */

cb_status gpu_number_option(const cb_option *options, uint64_t count, const char *name,
                            uint64_t least, uint64_t most, uint64_t *value, cb_error *error) {
    static const char units[] = "KMG";
    const char *text = cb_option_value(options, count, name, NULL);
    if (!text) {
        return CB_OK;
    }
    char *end;
    const uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    if (!isdigit((unsigned char)*text) || end[unit != NULL] || number > most >> shift ||
        number << shift < least) {
        return cb_fail(error, CB_BAD_ARGUMENT,
                       "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name, least,
                       most, text);
    }
    *value = number << shift;
    return CB_OK;
}

/* GPU_KERNELS if there is no such method. */
static gpu_kernel power_kernel(const char *method) {
    gpu_kernel kernel = GPU_POWER_SERIAL;
    while (kernel < GPU_KERNELS &&
           strcmp(gpu_kernel_name(kernel) + strlen("power_"), method) != 0) {
        kernel++;
    }
    return kernel;
}

cb_status gpu_read_settings(const cb_option *options, uint64_t count, gpu_settings *settings,
                            cb_error *error) {
    *settings = (gpu_settings){.streams = DEFAULT_STREAMS,
                               .rsa = cb_option_value(options, count, "rsa", NULL)};
    if (settings->rsa && power_kernel(settings->rsa) == GPU_KERNELS) {
        return cb_fail(error, CB_BAD_ARGUMENT, "rsa must be spread, serial or sslshader, not '%s'",
                       settings->rsa);
    }
    const cb_status status =
        gpu_number_option(options, count, "streams", 1, GPU_MAX_STREAMS, &settings->streams, error);
    return status != CB_OK ? status
                           : gpu_number_option(options, count, "memory", LEAST_MEMORY, MOST_MEMORY,
                                               &settings->memory, error);
}

/* ---- Forks ----------------------------------------------------------------------------------- */

/* The process that started this plug-in's driver. The driver's threads stay there, so a call from
 * a forked child would wait for them for ever. It remains 0 for the simulator, which has none. */
static _Atomic pid_t driver_process;

static bool driver_is_inherited(void) {
    return driver_process && driver_process != getpid();
}

static cb_status refuse_inherited(cb_status status, cb_error *error) {
    cb_unavailable(error, "the GPU driver does not work in a process forked from one that used it",
                   "fork first and open the backend afterwards, or use threads");
    return status;
}

cb_status gpu_claim_driver(cb_error *error) {
    if (driver_is_inherited()) {
        return refuse_inherited(CB_UNAVAILABLE, error);
    }
    driver_process = getpid();
    return CB_OK;
}

/* ---- Opening --------------------------------------------------------------------------------- */

static void declare_capabilities(gpu_backend *backend) {
    const queue *line = &backend->line;
    const bool fixed_windows = line->shared.power != GPU_POWER_SSLSHADER;
    const uint32_t power = fixed_windows && line->device->keeps_masks ? CB_CAP_CONSTANT_TIME : 0;
    const cb_capability all[] = {
        CB_CAP_AES_UNAUTHENTICATED(0),
        CB_CAP_AES(CB_AES_GCM_ENC, 0),
        CB_CAP_AES(CB_AES_GCM_DEC, 0),
        CB_CAP_HASH(CB_GHASH, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_SHA1, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_SHA256, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_HMAC_SHA1, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_HMAC_SHA256, CB_CAP_CONSTANT_TIME),
        CB_CAP_RANGE(CB_RSA_PRIVATE, CB_MIN_RSA_BITS, MAX_BITS, 1, power),
        CB_CAP_RANGE(CB_RSA_PUBLIC, CB_MIN_RSA_BITS, MAX_BITS, 1, 0),
        CB_CAP_RANGE(CB_MODEXP, 1, MAX_BITS, 1, power | CB_CAP_ODD_MODULUS_ONLY),
    };
    _Static_assert(sizeof all == sizeof backend->capabilities, "GPU_CAPABILITIES counts these");
    memcpy(backend->capabilities, all, sizeof all);
}

cb_status gpu_backend_open(gpu_device *device, const gpu_settings *settings, cb_info *info,
                           void **instance, cb_error *error) {
    gpu_backend *backend = calloc(1, sizeof *backend);
    if (!backend) {
        device->calls->close(device);
        return cb_fail(error, CB_NO_MEMORY, "no memory for the backend");
    }
    const char *suited = device->traits.cpu_layout ? "serial" : "spread";
    const char *method = settings->rsa ? settings->rsa : suited;
    queue *line = &backend->line;
    line->device = device;
    line->arena_limit =
        smaller(device->arena_limit, settings->memory ? settings->memory : MOST_MEMORY);
    line->shared.power = power_kernel(method);
    gpu_build_aes_tables(&line->shared.tables);

    gpu_add_fact(device, "device_type", "%s", device->type);
    gpu_add_fact(device, "rsa", "%s", method);
    for (size_t i = 0; i < device->fact_count; i++) {
        backend->facts[i] = (cb_fact){device->facts[i].name, device->facts[i].value};
    }
    declare_capabilities(backend);
    info->capabilities = backend->capabilities;
    info->capability_count = GPU_CAPABILITIES;
    info->facts = backend->facts;
    info->fact_count = device->fact_count;
    info->max_in_flight = device->streams;
    *instance = backend;
    return CB_OK;
}

void gpu_backend_close(void *instance) {
    queue *line = &((gpu_backend *)instance)->line;
    if (!driver_is_inherited()) { /* else the device and its buffers are still the parent's */
        queue_erase(line);
        line->device->calls->close(line->device);
    }
    free(instance);
}

/* ---- Keys ------------------------------------------------------------------------------------ */

static gpu_bytes bytes_of(cb_bytes bytes) {
    return (gpu_bytes){bytes.data, (size_t)bytes.len};
}

static gpu_key *make_key(const packer *shared, uint32_t algorithm, const cb_key_material *given) {
    const gpu_bytes secret = bytes_of(given->secret);
    switch (algorithm) {
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        return gpu_gcm_key(&shared->tables, secret);
    case CB_GHASH:
        return gpu_ghash_key(secret.data);
    case CB_HMAC_SHA1:
        return gpu_hmac_key(SHA1_WORDS, secret);
    case CB_HMAC_SHA256:
        return gpu_hmac_key(SHA256_WORDS, secret);
    case CB_RSA_PRIVATE:
        return gpu_crt_key(shared->power, bytes_of(given->p), bytes_of(given->dp),
                           bytes_of(given->q), bytes_of(given->dq), bytes_of(given->qinv));
    case CB_RSA_PUBLIC:
        return gpu_power_key(shared->power, bytes_of(given->n), bytes_of(given->e), true);
    case CB_MODEXP:
        return gpu_power_key(shared->power, bytes_of(given->n), bytes_of(given->d), false);
    default:
        return gpu_aes_key(&shared->tables, secret,
                           algorithm == CB_AES_ECB_DEC || algorithm == CB_AES_CBC_DEC);
    }
}

cb_status gpu_backend_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                  void **key, cb_error *error) {
    if (is_exponentiation(op) && material->n.data[material->n.len - 1] % 2 == 0) {
        return cb_fail(error, CB_UNSUPPORTED, "Montgomery multiplication needs an odd modulus");
    }
    *key = make_key(&((gpu_backend *)instance)->line.shared, CB_OP_ALGORITHM(op), material);
    return *key ? CB_OK : cb_fail(error, CB_NO_MEMORY, "no memory for a key");
}

void gpu_backend_free_key(void *instance, cb_op op, void *key) {
    (void)op;
    if (((gpu_key *)key)->seen_in_pass && !driver_is_inherited()) {
        queue_erase(&((gpu_backend *)instance)->line);
    }
    gpu_key_free(key);
}

/* ---- Batches --------------------------------------------------------------------------------- */

cb_status gpu_backend_submit(void *instance, cb_work *work, cb_error *error) {
    if (driver_is_inherited()) {
        return refuse_inherited(CB_DEVICE_ERROR, error);
    }
    return queue_submit(&((gpu_backend *)instance)->line, work, error);
}

cb_status gpu_backend_poll(void *instance, cb_work *work, int wait, cb_error *error) {
    queue *line = &((gpu_backend *)instance)->line;
    if (driver_is_inherited()) {
        queue_forget(line, work);
        return refuse_inherited(CB_DEVICE_ERROR, error);
    }
    return queue_poll(line, work, wait, error);
}
