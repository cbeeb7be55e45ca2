/* What the parts of the ipsec-mb backend share. */
#ifndef BACKENDS_IPSEC_MB_ADAPTER_H
#define BACKENDS_IPSEC_MB_ADAPTER_H

#include "library.h"

#include <cipherbed/backend.h>
#include <stdalign.h>
#include <stdbool.h>

/* A lane counts bytes in 16 bits. */
#define MAX_LANE_BYTES 65534
#define MAX_MANAGERS 4

typedef union ipsec_key {
    struct {
        alignas(64) uint8_t encrypt[15 * 16];
        alignas(64) uint8_t decrypt[15 * 16];
    } aes;
    struct {
        uint8_t inner[32], outer[32]; /* hash states after the padded key */
    } hmac;
    struct gcm_key_data gcm[MAX_MANAGERS]; /* and GHASH: each manager has its own layout */
} ipsec_key;

/* A manager is the library's code and job queues for one instruction set. */
typedef struct ipsec_manager {
    IMB_MGR *state;
    int index;
    const char *counter; /* reports the jobs that it ran */
    IMB_JOB burst[IMB_MAX_BURST_SIZE];
} ipsec_manager;

/* jobs.c: ECB, CBC, CTR, SHA and HMAC. Their keys suit every manager. */
void ipsec_prepare_job_key(IMB_MGR *state, cb_op op, cb_bytes secret, ipsec_key *key);
bool ipsec_run_jobs(ipsec_manager *manager, cb_op op, cb_task *tasks, uint64_t count);

/* gcm.c: GCM and GHASH, which the library runs one message at a time. */
void ipsec_prepare_gcm_key(const ipsec_manager *manager, cb_op op, cb_bytes secret, ipsec_key *key);
void ipsec_run_gcm(const ipsec_manager *manager, cb_op op, cb_task *tasks, uint64_t count);

static inline bool ipsec_is_direct(cb_op op) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    return algorithm == CB_AES_GCM_ENC || algorithm == CB_AES_GCM_DEC || algorithm == CB_GHASH;
}

/* False if the library left a job unfinished. */
static inline bool ipsec_run(ipsec_manager *manager, cb_op op, cb_task *tasks, uint64_t count) {
    if (!ipsec_is_direct(op)) {
        return ipsec_run_jobs(manager, op, tasks, count);
    }
    ipsec_run_gcm(manager, op, tasks, count);
    return true;
}

/* race.c: the manager that is fastest for work of this shape. Release a race with free(). */
typedef struct ipsec_race ipsec_race;
ipsec_race *ipsec_race_new(ipsec_manager *managers, int count);
ipsec_manager *ipsec_race_winner(ipsec_race *race, const cb_work *work);

#endif
