/* The ABI as released, on a 64-bit machine. test_abi.py compiles this against today's headers.
 * A release adds its own lines here; none is ever changed. */
#include <cipherbed/backend.h>

#include "tls/provider/provider.h"

#define HAS_TYPE(thing, ...) __builtin_types_compatible_p(__typeof__(thing), __VA_ARGS__)
#define VALUE(name, value) _Static_assert((name) == (value), #name)
#define TYPE(name, type) _Static_assert(HAS_TYPE(name, type), #name)
#define KEEPS_LENGTH(owner, bytes) _Static_assert(sizeof(owner) == (bytes), #owner)
#define MAY_GROW(owner, bytes) _Static_assert(sizeof(owner) >= (bytes), #owner)
#define MEMBER(owner, name, offset, ...)                                                           \
    _Static_assert(offsetof(owner, name) == (offset) && HAS_TYPE(((owner *)0)->name, __VA_ARGS__), \
                   #owner "." #name)
#define FUNCTION(name, result, ...) _Static_assert(HAS_TYPE(name, result(__VA_ARGS__)), #name)

VALUE(CB_MAX_MESSAGE_BYTES, 1073741824);
VALUE(CB_MAX_BATCH_JOBS, 1048576);
VALUE(CB_MAX_BATCH_BYTES, 8589934592);
VALUE(CB_MIN_RSA_BITS, 512);
VALUE(CB_MAX_NUMBER_BITS, 8192);
VALUE(CB_MAX_NUMBER_BYTES, 1024);
VALUE(CB_OK, 0);
VALUE(CB_PENDING, 1);
VALUE(CB_BUSY, 2);
VALUE(CB_UNSUPPORTED, 3);
VALUE(CB_AUTH_FAILED, 4);
VALUE(CB_BAD_ARGUMENT, 5);
VALUE(CB_BAD_KEY, 6);
VALUE(CB_BAD_IV, 7);
VALUE(CB_BAD_LENGTH, 8);
VALUE(CB_OUT_OF_RANGE, 9);
VALUE(CB_BAD_PADDING, 10);
VALUE(CB_TOO_LARGE, 11);
VALUE(CB_NO_MEMORY, 12);
VALUE(CB_NOT_FOUND, 13);
VALUE(CB_UNAVAILABLE, 14);
VALUE(CB_DEVICE_ERROR, 15);
VALUE(CB_FAULT, 16);
VALUE(CB_AES_ECB_ENC, 0x0101);
VALUE(CB_AES_ECB_DEC, 0x0102);
VALUE(CB_AES_CBC_ENC, 0x0103);
VALUE(CB_AES_CBC_DEC, 0x0104);
VALUE(CB_AES_CTR, 0x0105);
VALUE(CB_AES_GCM_ENC, 0x0201);
VALUE(CB_AES_GCM_DEC, 0x0202);
VALUE(CB_SHA1, 0x0301);
VALUE(CB_SHA256, 0x0302);
VALUE(CB_HMAC_SHA1, 0x0401);
VALUE(CB_HMAC_SHA256, 0x0402);
VALUE(CB_GHASH, 0x0403);
VALUE(CB_RSA_PRIVATE, 0x0501);
VALUE(CB_RSA_PUBLIC, 0x0502);
VALUE(CB_MODEXP, 0x0503);
VALUE(CB_OP_NAME_SIZE, 48);
VALUE(CB_CLOCK_MEASURED, 0);
VALUE(CB_CLOCK_SIMULATED, 1);
VALUE(CB_CLOCK_COUNTED, 2);
VALUE(CB_CAP_CONSTANT_TIME, 1);
VALUE(CB_CAP_ODD_MODULUS_ONLY, 2);
VALUE(CB_CAP_COMPARES_TAG, 4);
VALUE(CB_MAX_COUNTERS, 48);
VALUE(CB_RSA_NO_BLINDING, 1);
VALUE(CB_RSA_NO_FAULT_CHECK, 2);
VALUE(CB_ABI_VERSION, 1);
VALUE(CB_PROVIDER_POLL_MICROSECONDS, 200);
VALUE(CB_OP(0x0501, 2048), 0x05010800);
VALUE(CB_OP_ALGORITHM(0x05018800), 0x0501);
VALUE(CB_OP_BITS(0x05018800), 0x8800);

TYPE(cb_status, int32_t);
TYPE(cb_op, uint32_t);
TYPE(cb_backend_entry, cb_backend_table);

KEEPS_LENGTH(cb_error, 1024);
MEMBER(cb_error, message, 0, char[768]);
MEMBER(cb_error, fix, 768, char[256]);

KEEPS_LENGTH(cb_capability, 48);
MEMBER(cb_capability, algorithm, 0, uint32_t);
MEMBER(cb_capability, min_bits, 4, uint32_t);
MEMBER(cb_capability, max_bits, 8, uint32_t);
MEMBER(cb_capability, step_bits, 12, uint32_t);
MEMBER(cb_capability, flags, 16, uint32_t);
MEMBER(cb_capability, max_len, 24, uint64_t);

KEEPS_LENGTH(cb_fact, 16);
MEMBER(cb_fact, name, 0, const char *);
MEMBER(cb_fact, value, 8, const char *);

KEEPS_LENGTH(cb_option_help, 24);
MEMBER(cb_option_help, name, 0, const char *);
MEMBER(cb_option_help, values, 8, const char *);
MEMBER(cb_option_help, help, 16, const char *);

MAY_GROW(cb_info, 88);
MEMBER(cb_info, size, 0, uint32_t);
MEMBER(cb_info, clock, 4, uint32_t);
MEMBER(cb_info, frequency_hz, 8, double);
MEMBER(cb_info, name, 16, const char *);
MEMBER(cb_info, summary, 24, const char *);
MEMBER(cb_info, capabilities, 32, const cb_capability *);
MEMBER(cb_info, capability_count, 40, uint64_t);
MEMBER(cb_info, facts, 48, const cb_fact *);
MEMBER(cb_info, fact_count, 56, uint64_t);
MEMBER(cb_info, options, 64, const cb_option_help *);
MEMBER(cb_info, option_count, 72, uint64_t);
MEMBER(cb_info, max_in_flight, 80, uint64_t);

KEEPS_LENGTH(cb_bytes, 16);
MEMBER(cb_bytes, data, 0, const uint8_t *);
MEMBER(cb_bytes, len, 8, uint64_t);

MAY_GROW(cb_key_material, 152);
MEMBER(cb_key_material, size, 0, uint32_t);
MEMBER(cb_key_material, secret, 8, cb_bytes);
MEMBER(cb_key_material, n, 24, cb_bytes);
MEMBER(cb_key_material, e, 40, cb_bytes);
MEMBER(cb_key_material, d, 56, cb_bytes);
MEMBER(cb_key_material, p, 72, cb_bytes);
MEMBER(cb_key_material, q, 88, cb_bytes);
MEMBER(cb_key_material, dp, 104, cb_bytes);
MEMBER(cb_key_material, dq, 120, cb_bytes);
MEMBER(cb_key_material, qinv, 136, cb_bytes);

KEEPS_LENGTH(cb_job, 128);
MEMBER(cb_job, key, 0, const cb_key *);
MEMBER(cb_job, in, 8, const uint8_t *);
MEMBER(cb_job, in_len, 16, uint64_t);
MEMBER(cb_job, out, 24, uint8_t *);
MEMBER(cb_job, out_len, 32, uint64_t);
MEMBER(cb_job, iv, 40, const uint8_t *);
MEMBER(cb_job, iv_len, 48, uint64_t);
MEMBER(cb_job, aad, 56, const uint8_t *);
MEMBER(cb_job, aad_len, 64, uint64_t);
MEMBER(cb_job, tag, 72, uint8_t *);
MEMBER(cb_job, tag_len, 80, uint64_t);
MEMBER(cb_job, next_iv, 88, uint8_t *);
MEMBER(cb_job, user, 96, void *);
MEMBER(cb_job, status, 104, cb_status);

KEEPS_LENGTH(cb_counter, 24);
MEMBER(cb_counter, name, 0, const char *);
MEMBER(cb_counter, value, 8, uint64_t);
MEMBER(cb_counter, out_of, 16, uint64_t);

MAY_GROW(cb_report, 1176);
MEMBER(cb_report, size, 0, uint32_t);
MEMBER(cb_report, counter_count, 4, uint32_t);
MEMBER(cb_report, cycles, 8, uint64_t);
MEMBER(cb_report, device_ns, 16, uint64_t);
MEMBER(cb_report, counters, 24, cb_counter[48]);

MAY_GROW(cb_batch, 48);
MEMBER(cb_batch, size, 0, uint32_t);
MEMBER(cb_batch, op, 4, cb_op);
MEMBER(cb_batch, jobs, 8, cb_job *);
MEMBER(cb_batch, count, 16, uint64_t);
MEMBER(cb_batch, flags, 24, uint64_t);
MEMBER(cb_batch, report, 32, cb_report *);
MEMBER(cb_batch, in_flight, 40, void *);

KEEPS_LENGTH(cb_task, 128);
MEMBER(cb_task, key, 0, void *);
MEMBER(cb_task, in, 8, const uint8_t *);
MEMBER(cb_task, out, 16, uint8_t *);
MEMBER(cb_task, len, 24, uint64_t);
MEMBER(cb_task, iv, 32, const uint8_t *);
MEMBER(cb_task, iv_len, 40, uint64_t);
MEMBER(cb_task, aad, 48, const uint8_t *);
MEMBER(cb_task, aad_len, 56, uint64_t);
MEMBER(cb_task, tag, 64, uint8_t[16]);
MEMBER(cb_task, tag_len, 80, uint32_t);
MEMBER(cb_task, status, 84, cb_status);

MAY_GROW(cb_work, 40);
MEMBER(cb_work, size, 0, uint32_t);
MEMBER(cb_work, op, 4, cb_op);
MEMBER(cb_work, tasks, 8, cb_task *);
MEMBER(cb_work, count, 16, uint64_t);
MEMBER(cb_work, report, 24, cb_report *);
MEMBER(cb_work, ticket, 32, void *);

KEEPS_LENGTH(cb_option, 16);
MEMBER(cb_option, name, 0, const char *);
MEMBER(cb_option, value, 8, const char *);

MAY_GROW(cb_backend_table, 96);
MEMBER(cb_backend_table, abi_version, 0, uint32_t);
MEMBER(cb_backend_table, size, 4, uint32_t);
MEMBER(cb_backend_table, name, 8, const char *);
MEMBER(cb_backend_table, summary, 16, const char *);
MEMBER(cb_backend_table, options, 24, const cb_option_help *);
MEMBER(cb_backend_table, option_count, 32, uint64_t);
MEMBER(cb_backend_table, open, 40,
       cb_status (*)(const cb_option *, uint64_t, cb_info *, void **, cb_error *));
MEMBER(cb_backend_table, close, 48, void (*)(void *));
MEMBER(cb_backend_table, prepare_key, 56,
       cb_status (*)(void *, cb_op, const cb_key_material *, void **, cb_error *));
MEMBER(cb_backend_table, free_key, 64, void (*)(void *, cb_op, void *));
MEMBER(cb_backend_table, run, 72, cb_status (*)(void *, cb_work *, cb_error *));
MEMBER(cb_backend_table, submit, 80, cb_status (*)(void *, cb_work *, cb_error *));
MEMBER(cb_backend_table, poll, 88, cb_status (*)(void *, cb_work *, int, cb_error *));

MAY_GROW(cb_provider_settings, 48);
MEMBER(cb_provider_settings, size, 0, uint32_t);
MEMBER(cb_provider_settings, backend, 8, const char *);
MEMBER(cb_provider_settings, rsa_backend, 16, const char *);
MEMBER(cb_provider_settings, algorithms, 24, const char *);
MEMBER(cb_provider_settings, sharing, 32, const char *);
MEMBER(cb_provider_settings, rsa_sharing, 40, const char *);

FUNCTION(cb_status_name, const char *, cb_status);
FUNCTION(cb_version, const char *, void);
FUNCTION(cb_op_parse, cb_status, const char *, cb_op *, cb_error *);
FUNCTION(cb_op_name, const char *, cb_op, char *);
FUNCTION(cb_op_at, cb_op, uint32_t);
FUNCTION(cb_op_output_length, uint64_t, cb_op, uint64_t);
FUNCTION(cb_each_backend, void, void (*)(const char *, void *), void *);
FUNCTION(cb_open, cb_status, const char *, cb_backend **, cb_error *);
FUNCTION(cb_close, void, cb_backend *);
FUNCTION(cb_backend_info, const cb_info *, const cb_backend *);
FUNCTION(cb_find_capability, const cb_capability *, const cb_info *, cb_op);
FUNCTION(cb_key_new, cb_status, cb_backend *, cb_op, const cb_key_material *, cb_key **,
         cb_error *);
FUNCTION(cb_key_free, void, cb_key *);
FUNCTION(cb_run, cb_status, cb_backend *, cb_batch *, cb_error *);
FUNCTION(cb_submit, cb_status, cb_backend *, cb_batch *, cb_error *);
FUNCTION(cb_poll, cb_status, cb_backend *, cb_batch *, int, cb_error *);
FUNCTION(cb_pkcs1_pad_signature, cb_status, uint32_t, const uint8_t *, uint8_t *, uint64_t);
FUNCTION(cb_pkcs1_unpad, cb_status, const uint8_t *, uint64_t, uint8_t *, uint64_t *);
FUNCTION(cb_fail, cb_status, cb_error *, cb_status, const char *, ...);
FUNCTION(cb_unavailable, cb_status, cb_error *, const char *, const char *);
FUNCTION(cb_option_value, const char *, const cb_option *, uint64_t, const char *, const char *);
FUNCTION(cb_report_add, void, cb_report *, const char *, uint64_t, uint64_t);
FUNCTION(cb_wipe, void, void *, size_t);
FUNCTION(cb_provider_load, OSSL_PROVIDER *, OSSL_LIB_CTX *, const cb_provider_settings *,
         cb_error *);
FUNCTION(cb_provider_stats, char *, void);

/* A backend's source must still compile, too. */
const cb_backend_table cb_backend_entry = {CB_BACKEND_HEADER};
const cb_capability capabilities[] = {CB_CAP_RANGE(CB_MODEXP, 64, 128, 64, 0),
                                      CB_CAP_AES(CB_AES_GCM_ENC, 0),
                                      CB_CAP_AES_UNAUTHENTICATED(0),
                                      CB_CAP_HASH(CB_SHA1, 0),
                                      CB_CAP_RSA(CB_RSA_PUBLIC, 0),
                                      CB_CAP_MODEXP(0)};
VALUE(CB_COUNT(capabilities), 10);

/* The operations of a TLS 1.3 handshake. */
VALUE(CB_REJECTED, 17);
VALUE(CB_CHACHA20_POLY1305_ENC, 0x0203);
VALUE(CB_CHACHA20_POLY1305_DEC, 0x0204);
VALUE(CB_SHA384, 0x0303);
VALUE(CB_SHA512, 0x0304);
VALUE(CB_HMAC_SHA384, 0x0404);
VALUE(CB_HMAC_SHA512, 0x0405);
VALUE(CB_X25519_BASE, 0x0601);
VALUE(CB_X25519, 0x0602);
VALUE(CB_P256_BASE, 0x0603);
VALUE(CB_P256_ECDH, 0x0604);
VALUE(CB_ECDSA_P256_SIGN, 0x0701);
VALUE(CB_ECDSA_P256_VERIFY, 0x0702);
VALUE(CB_ML_KEM_768_KEYGEN, 0x0801);
VALUE(CB_ML_KEM_768_ENCAPS, 0x0802);
VALUE(CB_ML_KEM_768_DECAPS, 0x0803);
VALUE(CB_ECDSA_FIXED_NONCE, 4);
FUNCTION(cb_declassify, void, const void *, size_t);
const cb_capability unsized = CB_CAP_UNSIZED(CB_X25519, 0);
