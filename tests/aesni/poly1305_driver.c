/* Usage: poly1305-driver scalar|stitched|wide|lanes
 *
 * Runs one form of Poly1305 with chosen keys, which the AEAD never allows. Reads up to MAX_CASES of
 * `struct mac_case`, and writes for each the AEAD's tag of that ciphertext with no AAD. */
#define VEC_BYTES 64
#include "aesni/chacha/poly1305_ifma.h"
#include "aesni/chacha/stitch.h"

#include <stdio.h>

enum { MAX_CASES = 4096, MAX_LEN = 1024, STITCHED_BYTES = 512 };

static struct mac_case {
    uint8_t key[32];
    uint64_t len;
    uint8_t text[MAX_LEN];
} cases[MAX_CASES];

static struct aesni_job jobs[MAX_CASES];

static void absorb_stitched(struct poly1305 *mac, const uint8_t *data, size_t len) {
    static _Alignas(32) uint8_t state[20 * 32], unused_text[MAX_LEN];
    struct backlog backlog = {*mac, data, data + len - len % POLY_BLOCK};
    chacha_stitched_passes(state, unused_text, unused_text, MAX_LEN / STITCHED_BYTES, &backlog);
    *mac = backlog.mac;
    poly1305_absorb(mac, backlog.end, len % POLY_BLOCK);
}

static void tag_alone(const char *form, struct aesni_job *job) {
    struct poly1305 mac = poly1305_start(job->key);
    if (strcmp(form, "stitched") == 0) {
        absorb_stitched(&mac, job->in, job->len);
    } else if (strcmp(form, "wide") == 0 && job->len >= WIDE_BYTES) {
        const size_t before = job->len >= WIDE_BYTES + POLY_BLOCK ? POLY_BLOCK : 0; /* as AAD is */
        poly1305_absorb(&mac, job->in, before);
        poly1305_absorb_wide(&mac, job->in + before, job->len - before);
    } else {
        poly1305_absorb(&mac, job->in, job->len);
    }
    poly1305_finish(&mac, job->key, job);
}

static void tag_in_lanes(struct aesni_job *first, size_t count) {
    struct aesni_job *together[POLY_LANES];
    const uint8_t *keys[POLY_LANES];
    for (size_t i = 0; i < count; i++) {
        together[i] = &first[i];
        keys[i] = first[i].key;
    }
    authenticate_lanes(together, keys, count, 2, false);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        return 2;
    }
    const size_t count = fread(cases, sizeof cases[0], MAX_CASES, stdin);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *text = cases[i].text;
        jobs[i] = (struct aesni_job){cases[i].key, text, .len = cases[i].len, .aad = text};
    }
    for (size_t i = 0; i < count; i++) {
        if (strcmp(argv[1], "lanes") != 0) {
            tag_alone(argv[1], &jobs[i]);
        } else if (i % POLY_LANES == 0) {
            tag_in_lanes(&jobs[i], count - i < POLY_LANES ? count - i : POLY_LANES);
        }
        if (fwrite(jobs[i].tag, sizeof jobs[i].tag, 1, stdout) != 1) {
            return 1;
        }
    }
    return 0;
}
