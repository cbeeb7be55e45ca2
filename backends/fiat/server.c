#include "backends/fiat/server.h"

/* Groups of one size that have left the scheduler and wait for the lanes. */
struct load {
    size_t size, count;
    struct fiat_group groups[FIAT_MAX_LANES];
    struct fiat_order *orders[FIAT_MAX_LANES][FIAT_MAX_GROUP];
};

static struct fiat_order *order_of(struct fiat_request *request) {
    return (struct fiat_order *)request;
}

void fiat_server_accept(struct fiat_server *server, struct fiat_order *order, uint64_t now) {
    const struct fiat_key *key = order->job.key;
    order->request.queues = &key->family->queues;
    order->request.exponent = server->scheduler.group_size > 1 ? key->small_exponent : 0;
    fiat_schedule(&server->scheduler, &order->request, now);
}

static bool fits(const struct load *load, struct fiat_request *request) {
    return load->count == 0 || fiat_jobs_match(load->groups[0].jobs[0], &order_of(request)->job);
}

static void add(struct load *load, struct fiat_request *const requests[]) {
    for (size_t i = 0; i < load->size; i++) {
        load->orders[load->count][i] = order_of(requests[i]);
        load->groups[load->count].jobs[i] = &order_of(requests[i])->job;
    }
    load->count++;
}

static bool answer(struct fiat_server *server, struct load *load) {
    if (load->count == 0) {
        return false;
    }
    const unsigned inversions = fiat_pass_run(server->pass, load->groups, load->count, load->size);
    for (size_t group = 0; group < load->count; group++) {
        for (size_t i = 0; i < load->size; i++) {
            struct fiat_tally *tally = load->orders[group][i]->tally;
            tally->single_jobs += load->size == 1;
            tally->grouped_jobs += load->size > 1;
            tally->groups += load->size > 1 && i == 0;
            tally->inversions += i == 0 ? inversions : 0;
        }
    }
    load->count = 0;
    return true;
}

static bool answer_groups(struct fiat_server *server) {
    struct load load = {.size = server->scheduler.group_size};
    struct fiat_request *group[FIAT_MAX_GROUP];
    const size_t capacity = fiat_pass_capacity(server->pass, load.size);
    for (size_t i = 0; i < capacity && fiat_take_group(&server->scheduler, group); i++) {
        if (!fits(&load, group[0])) {
            answer(server, &load);
        }
        add(&load, group);
    }
    return answer(server, &load);
}

/* Lanes that the due job leaves free cost nothing, so the next in line comes along. */
static bool answer_singles(struct fiat_server *server) {
    struct load load = {.size = 1};
    while (load.count < fiat_pass_capacity(server->pass, 1)) {
        struct fiat_request *next = fiat_next_single(&server->scheduler);
        if (!next || !fits(&load, next)) {
            break;
        }
        fiat_take_single(&server->scheduler);
        add(&load, &next);
    }
    return answer(server, &load);
}

bool fiat_server_turn(struct fiat_server *server, uint64_t now, bool impatient) {
    return answer_groups(server) ||
           ((impatient || fiat_single_is_due(&server->scheduler, now)) && answer_singles(server));
}
