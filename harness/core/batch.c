/* Running, submitting and polling batches. */
#include <stdlib.h>

#include "harness/core/flight.h"

/* The released layouts; later ones may be longer. */
#define FIRST_BATCH_SIZE (offsetof(cb_batch, in_flight) + sizeof(void *))
#define FIRST_REPORT_SIZE (offsetof(cb_report, counters) + CB_MAX_COUNTERS * sizeof(cb_counter))

void flights_free(struct flight *flights) {
    while (flights) {
        struct flight *next = flights->next_spare;
        free(flights->work.tasks);
        free(flights);
        flights = next;
    }
}

/* Flights are reused, so that a steady stream of batches allocates nothing. */
static struct flight *take_flight(cb_backend *backend) {
    struct flight *flight = backend->spare_flights;
    if (!flight) {
        return calloc(1, sizeof *flight);
    }
    backend->spare_flights = flight->next_spare;
    return flight;
}

static void return_flight(cb_backend *backend, struct flight *flight) {
    flight->next_spare = backend->spare_flights;
    backend->spare_flights = flight;
}

/* Whether the batch can be read at all, and its jobs written. */
static cb_status check_usable(const cb_backend *backend, const cb_batch *batch, cb_error *error) {
    const char *flaw = !backend || !batch               ? "a null pointer was given"
                       : batch->size < FIRST_BATCH_SIZE ? "the batch's size is not set"
                       : !batch->jobs && batch->count   ? "the batch's jobs are a null pointer"
                       : batch->in_flight               ? "the batch is already in flight"
                                                        : NULL;
    if (flaw) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s", flaw);
        return CB_BAD_ARGUMENT;
    }
    if (batch->count > CB_MAX_BATCH_JOBS) {
        cb_fail(error, CB_TOO_LARGE, "the batch has more than the limit of 2^20 jobs");
        return CB_TOO_LARGE;
    }
    return CB_OK;
}

static cb_status check_settings(cb_backend *backend, const cb_batch *batch, cb_error *error) {
    if (batch->flags & ~(uint64_t)(CB_RSA_NO_BLINDING | CB_RSA_NO_FAULT_CHECK)) {
        return cb_fail(error, CB_BAD_ARGUMENT, "the batch has an unknown flag");
    }
    cb_report *report = batch->report;
    if (report) {
        if (report->size < FIRST_REPORT_SIZE) {
            return cb_fail(error, CB_BAD_ARGUMENT, "the report's size is not set");
        }
        report->counter_count = 0;
        report->cycles = report->device_ns = 0;
    }
    if (backend->recent_rules.algorithm && backend->recent_rules.op == batch->op) {
        return CB_OK;
    }
    return backend_rules(backend, batch->op, &backend->recent_rules, error);
}

/* On failure returns NULL, and gives `*status` to every job too. */
static struct flight *depart(cb_backend *backend, cb_batch *batch, cb_status *status,
                             cb_error *error) {
    *status = check_settings(backend, batch, error);
    struct flight *flight = *status == CB_OK ? take_flight(backend) : NULL;
    if (flight) {
        flight->rules = backend->recent_rules;
        flight->batch = batch;
        flight->work = (cb_work){.size = sizeof(cb_work),
                                 .op = batch->op,
                                 .tasks = flight->work.tasks,
                                 .report = batch->report};
        flight->queued = false;
        flight->outcome = CB_OK;
        blank_error(&flight->said);
        *status = flight_load(flight, error);
        if (*status == CB_OK) {
            return flight;
        }
        return_flight(backend, flight);
    } else if (*status == CB_OK) {
        *status = cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    for (uint64_t i = 0; i < batch->count; i++) {
        batch->jobs[i].status = *status;
    }
    return NULL;
}

static cb_status arrive(cb_backend *backend, struct flight *flight, cb_error *error) {
    const cb_status status = flight_unload(flight, error);
    return_flight(backend, flight);
    return status;
}

cb_status cb_run(cb_backend *backend, cb_batch *batch, cb_error *error) {
    cb_status status = check_usable(backend, batch, error);
    struct flight *flight = status == CB_OK ? depart(backend, batch, &status, error) : NULL;
    if (!flight) {
        return status;
    }
    if (flight->work.count) {
        flight->outcome = backend->table.run(backend->instance, &flight->work, &flight->said);
    }
    return arrive(backend, flight, error);
}

cb_status cb_submit(cb_backend *backend, cb_batch *batch, cb_error *error) {
    cb_status status = check_usable(backend, batch, error);
    if (status != CB_OK) {
        return status;
    }
    const cb_backend_table *table = &backend->table;
    if (table->submit && backend->queued >= backend->info.max_in_flight) {
        return cb_fail(error, CB_BUSY, "%s has as many batches in flight as it can take",
                       table->name);
    }
    struct flight *flight = depart(backend, batch, &status, error);
    if (!flight) {
        return status;
    }
    if (flight->work.count) {
        flight->outcome = (table->submit ? table->submit : table->run)(
            backend->instance, &flight->work, &flight->said);
        flight->queued = table->submit && flight->outcome == CB_OK;
        backend->queued += flight->queued;
    }
    batch->in_flight = flight;
    return CB_OK;
}

cb_status cb_poll(cb_backend *backend, cb_batch *batch, int wait, cb_error *error) {
    struct flight *flight = batch && batch->size >= FIRST_BATCH_SIZE ? batch->in_flight : NULL;
    if (!backend || !flight || flight->rules.backend != backend) {
        return cb_fail(error, CB_BAD_ARGUMENT, "the batch is not in flight on this backend");
    }
    if (flight->queued) {
        /* A backend that will not wait is asked again: its buffers are not ours to take back. */
        do {
            flight->outcome =
                backend->table.poll(backend->instance, &flight->work, wait, &flight->said);
        } while (wait && flight->outcome == CB_PENDING);
        if (flight->outcome == CB_PENDING) {
            return CB_PENDING;
        }
        backend->queued--;
    }
    batch->in_flight = NULL;
    return arrive(backend, flight, error);
}
