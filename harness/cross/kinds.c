#include "harness/cross/kinds.h"

static bool on_messages(const struct algorithm *a) {
    return !works_on_numbers(a);
}

static bool on_ctr(const struct algorithm *a) {
    return a->id == CB_AES_CTR;
}

static bool on_gcm(const struct algorithm *a) {
    return a->authenticated;
}

static bool on_hmac(const struct algorithm *a) {
    return a->key == KEY_HMAC;
}

static bool on_sha(const struct algorithm *a) {
    return a->key == KEY_NONE;
}

static bool on_private(const struct algorithm *a) {
    return a->key == KEY_RSA_PRIVATE;
}

static bool on_modexp(const struct algorithm *a) {
    return a->key == KEY_MODEXP;
}

static bool on_any_modulus(const struct algorithm *a) {
    return works_on_numbers(a) && !on_private(a);
}

/* `random` comes first for every algorithm: its first batch is one small job, which pays for any
 * set-up. A kind's place seeds its batches, so new kinds go last. */
// clang-format off
const struct kind kinds[] = {
    {"random",         on_messages,      invent_messages,        .share = 1},
    {"random",         works_on_numbers, invent_powers,          .share = 2, .any_size = true},
    {"lengths",        on_messages,      invent_lengths,         .share = 1},
    {"buffers",        on_messages,      invent_buffers,         .share = 0.5},
    {"counter-carry",  on_ctr,           invent_counter_carries, .share = 1},
    {"counter-wrap",   on_gcm,           invent_counter_wraps,   .share = 1},
    {"iv-lengths",     on_gcm,           invent_iv_lengths,      .share = 1},
    {"tags",           on_gcm,           invent_tags,            .share = 1},
    {"hmac-keys",      on_hmac,          invent_hmac_keys,       .share = 0.5},
    {"lanes",          on_messages,      invent_message_lanes,   .share = 1},
    {"long-message",   on_messages,      invent_long_message,    .share = 0.5},
    {"prime-shapes",   on_private,       invent_prime_shapes,    .share = 4},
    {"shared-modulus", on_private,       invent_shared_modulus,  .share = 3},
    {"edge-inputs",    works_on_numbers, invent_edge_inputs,     .share = 1, .any_size = true},
    {"leading-zeros",  works_on_numbers, invent_leading_zeros,   .share = 1},
    {"exponents",      works_on_numbers, invent_exponents,       .share = 1, .any_size = true},
    {"even-moduli",    on_modexp,        invent_even_moduli,     .share = 1, .any_size = true},
    {"limb-carries",   works_on_numbers, invent_limb_carries,    .share = 8},
    {"lanes",          works_on_numbers, invent_power_lanes,     .share = 2},
    {"vast-hash",      on_sha,           invent_vast_hash,       .share = 1, .is_vast = true},
    {"queue",          on_messages,      invent_queued_messages, .share = 0.5},
    {"queue",          works_on_numbers, invent_queued_powers,   .share = 1},
    {"zero-powers",    on_any_modulus,   invent_zero_powers,     .share = 1, .any_size = true},
    {"uneven-carries", on_private,       invent_uneven_carries,  .share = 4},
};
// clang-format on
const size_t kind_count = COUNT_OF(kinds);

size_t queue_size(struct draft *draft) {
    return draft->round == 0 ? 3 : draft_between(draft, 4, draft->round % 4 == 3 ? 80 : 16);
}

void queue_jobs(struct draft *draft) {
    for (size_t i = 0, number = 1; i < draft->count; number++) {
        const bool is_run = number > 2 && draft_one_in(draft, 6);
        for (size_t left = number == 1 ? 1 : draft_between(draft, 1, 4);
             left > 0 && i < draft->count; left--) {
            draft->jobs[i++].submission = is_run ? 0 : (uint32_t)number;
        }
    }
    draft->essential = 2;
}

size_t lane_batch_size(struct draft *draft, size_t at_most) {
    static const size_t lanes[] = {8, 16, 4, 32, 2, 6, 64, 12, 128, 24, 256, 48, 512, 1024};
    const uint64_t pass = draft->round / COUNT_OF(lanes);
    const size_t size = lanes[draft->round % COUNT_OF(lanes)] + 1 - pass % 3;
    return size <= at_most && pass % 4 != 3 ? size
                                            : draft_between(draft, 1, at_most < 70 ? at_most : 70);
}
