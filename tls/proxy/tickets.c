#include "tls/proxy/tickets.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>
#include <string.h>

#include "harness/util/memory.h"

enum { FAILED = -1, UNKNOWN_KEY = 0, READY = 1, READY_AND_RENEW = 2 };

bool tickets_open(struct tickets *tickets, OSSL_LIB_CTX *library) {
    *tickets = (struct tickets){.library = library,
                                .cipher = EVP_CIPHER_fetch(library, "AES-256-CBC", NULL),
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    return tickets->cipher &&
           RAND_priv_bytes_ex(library, (uint8_t *)tickets->keys, sizeof tickets->keys, 0) == 1;
}

void tickets_close(struct tickets *tickets) {
    EVP_CIPHER_free(tickets->cipher);
    OPENSSL_cleanse(tickets->keys, sizeof tickets->keys);
}

bool tickets_rotate(struct tickets *tickets) {
    struct ticket_key fresh;
    const bool made = RAND_priv_bytes_ex(tickets->library, (uint8_t *)&fresh, sizeof fresh, 0) == 1;
    if (made) {
        pthread_mutex_lock(&tickets->lock);
        memmove(tickets->keys + 1, tickets->keys, sizeof tickets->keys - sizeof fresh);
        tickets->keys[0] = fresh;
        pthread_mutex_unlock(&tickets->lock);
    }
    OPENSSL_cleanse(&fresh, sizeof fresh);
    return made;
}

/* Copies the key of that name, or the newest if `name` is NULL. */
static bool copy_key(struct tickets *tickets, const uint8_t *name, struct ticket_key *key) {
    bool found = false;
    pthread_mutex_lock(&tickets->lock);
    for (size_t i = 0; i < COUNT_OF(tickets->keys) && !found; i++) {
        found = !name || memcmp(name, tickets->keys[i].name, sizeof key->name) == 0;
        if (found) {
            *key = tickets->keys[i];
        }
    }
    pthread_mutex_unlock(&tickets->lock);
    return found;
}

int tickets_prepare(struct tickets *tickets, const SSL *ssl, uint8_t *name, uint8_t *iv,
                    EVP_CIPHER_CTX *cipher, EVP_MAC_CTX *mac, bool sealing) {
    struct ticket_key key;
    if (!copy_key(tickets, sealing ? NULL : name, &key)) {
        return UNKNOWN_KEY;
    }
    bool ok = true;
    if (sealing) {
        memcpy(name, key.name, sizeof key.name);
        ok = RAND_bytes_ex(tickets->library, iv, EVP_CIPHER_get_iv_length(tickets->cipher), 0) == 1;
    }
    const OSSL_PARAM mac_params[] = {
        OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, key.mac, sizeof key.mac),
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)"SHA256", 0),
        OSSL_PARAM_END};
    ok = ok && EVP_CipherInit_ex2(cipher, tickets->cipher, key.cipher, iv, sealing, NULL) &&
         EVP_MAC_CTX_set_params(mac, mac_params);
    OPENSSL_cleanse(&key, sizeof key);
    /* A client of TLS 1.3 uses a ticket once, so it needs another. */
    return !ok ? FAILED : !sealing && SSL_version(ssl) == TLS1_3_VERSION ? READY_AND_RENEW : READY;
}
