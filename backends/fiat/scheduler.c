#include "backends/fiat/scheduler.h"

static bool is_older(const struct fiat_queue *a, const struct fiat_queue *b) {
    return a->head->serial < b->head->serial;
}

static void heap_push(struct fiat_queues *queues, struct fiat_queue *queue) {
    size_t at = queues->heap_size++;
    for (; at > 0 && is_older(queue, queues->heap[(at - 1) / 2]); at = (at - 1) / 2) {
        queues->heap[at] = queues->heap[(at - 1) / 2];
    }
    queues->heap[at] = queue;
}

static struct fiat_queue *heap_pop(struct fiat_queues *queues) {
    struct fiat_queue **heap = queues->heap;
    struct fiat_queue *top = heap[0], *moved = heap[--queues->heap_size];
    size_t at = 0;
    for (size_t child = 1; child < queues->heap_size; at = child, child = 2 * at + 1) {
        child += child + 1 < queues->heap_size && is_older(heap[child + 1], heap[child]);
        if (!is_older(heap[child], moved)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return top;
}

static void enqueue(struct fiat_queue *queue, struct fiat_request *request) {
    request->next_in_queue = NULL;
    *(queue->head ? &queue->tail->next_in_queue : &queue->head) = request;
    queue->tail = request;
}

static void add_if_candidate(struct fiat_scheduler *scheduler, struct fiat_queues *queues) {
    if (!queues->is_candidate && queues->heap_size >= scheduler->group_size) {
        queues->is_candidate = true;
        queues->next_candidate = NULL;
        *(scheduler->first_candidate ? &scheduler->last_candidate->next_candidate
                                     : &scheduler->first_candidate) = queues;
        scheduler->last_candidate = queues;
    }
}

void fiat_schedule(struct fiat_scheduler *scheduler, struct fiat_request *request, uint64_t now) {
    request->serial = scheduler->serials++;
    request->arrival = now;
    if (!request->exponent) {
        enqueue(&scheduler->ungroupable, request);
        return;
    }
    request->older = scheduler->newest;
    request->newer = NULL;
    *(scheduler->newest ? &scheduler->newest->newer : &scheduler->oldest) = request;
    scheduler->newest = request;

    struct fiat_queue *queue = &request->queues->by_exponent[request->exponent / 2];
    enqueue(queue, request);
    if (queue->head == request) {
        heap_push(request->queues, queue);
        add_if_candidate(scheduler, request->queues);
    }
}

/* The queue must not be on the heap. */
static struct fiat_request *take_head(struct fiat_scheduler *scheduler, struct fiat_queue *queue) {
    struct fiat_request *request = queue->head;
    queue->head = request->next_in_queue;
    *(request->older ? &request->older->newer : &scheduler->oldest) = request->newer;
    *(request->newer ? &request->newer->older : &scheduler->newest) = request->older;
    return request;
}

static bool are_coprime(uint64_t a, uint64_t b) {
    while (b > 0) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

/* Skips a head whose exponent shares a factor with an older member's. If too few are left, as when
 * 15 excludes 3 and 5, tries again without the oldest. Neither happens with prime exponents. */
static bool take_group_from(struct fiat_scheduler *scheduler, struct fiat_queues *queues,
                            struct fiat_request *group[]) {
    const size_t wanted = scheduler->group_size, heads = queues->heap_size;
    struct fiat_queue *by_age[FIAT_QUEUES], *members[FIAT_MAX_GROUP];
    size_t popped = 0, found = 0;
    for (size_t first = 0; found < wanted && first + wanted <= heads; first++) {
        uint64_t product = 1;
        found = 0;
        for (size_t i = first; i < heads && found < wanted; i++) {
            while (popped <= i) {
                by_age[popped++] = heap_pop(queues);
            }
            if (are_coprime(product, by_age[i]->head->exponent)) {
                product *= by_age[i]->head->exponent;
                members[found++] = by_age[i];
            }
        }
    }
    for (size_t i = 0; found == wanted && i < found; i++) {
        group[i] = take_head(scheduler, members[i]);
    }
    for (size_t i = 0; i < popped; i++) {
        if (by_age[i]->head) {
            heap_push(queues, by_age[i]);
        }
    }
    return found == wanted;
}

/* Moduli take turns of two groups each, because those two trees can share an inversion. */
bool fiat_take_group(struct fiat_scheduler *scheduler, struct fiat_request *group[]) {
    while (scheduler->first_candidate) {
        struct fiat_queues *queues = scheduler->first_candidate;
        const bool found = take_group_from(scheduler, queues, group);
        scheduler->is_mid_turn =
            found && !scheduler->is_mid_turn && queues->heap_size >= scheduler->group_size;
        if (scheduler->is_mid_turn) {
            return true;
        }
        scheduler->first_candidate = queues->next_candidate;
        queues->is_candidate = false;
        if (found) {
            add_if_candidate(scheduler, queues);
            return true;
        }
    }
    return false;
}

bool fiat_single_is_due(const struct fiat_scheduler *scheduler, uint64_t now) {
    return scheduler->ungroupable.head ||
           (scheduler->oldest && now - scheduler->oldest->arrival >= scheduler->timeout);
}

struct fiat_request *fiat_next_single(const struct fiat_scheduler *scheduler) {
    struct fiat_request *ungroupable = scheduler->ungroupable.head;
    return ungroupable ? ungroupable : scheduler->oldest;
}

void fiat_take_single(struct fiat_scheduler *scheduler) {
    struct fiat_request *request = fiat_next_single(scheduler);
    if (!request->exponent) {
        scheduler->ungroupable.head = request->next_in_queue;
        return;
    }
    struct fiat_queue *queue = heap_pop(request->queues); /* the oldest of all is on top */
    take_head(scheduler, queue);
    if (queue->head) {
        heap_push(request->queues, queue);
    }
}
