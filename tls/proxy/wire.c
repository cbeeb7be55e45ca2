#include "tls/proxy/wire.h"

#include <stdlib.h>
#include <string.h>

static int wire_read(BIO *bio, char *data, size_t room, size_t *len) {
    struct wire *wire = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *len = room < wire->unread_len ? room : wire->unread_len;
    if (*len == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(data, wire->unread, *len);
    wire->unread += *len;
    wire->unread_len -= *len;
    if (wire->unread_len == 0) {
        wire_drop_unread(wire);
    }
    return 1;
}

static int wire_write(BIO *bio, const char *data, size_t len, size_t *written) {
    struct outbox *outbox = ((struct wire *)BIO_get_data(bio))->outbox;
    BIO_clear_retry_flags(bio);
    if (len > outbox->capacity - outbox->len) {
        const size_t capacity = 2 * (outbox->len + len);
        uint8_t *larger = realloc(outbox->data, capacity);
        if (!larger) {
            return 0;
        }
        outbox->data = larger;
        outbox->capacity = capacity;
    }
    memcpy(outbox->data + outbox->len, data, len);
    outbox->len += len;
    *written = len;
    return 1;
}

static long wire_control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *wire_method_new(void) {
    BIO_METHOD *method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "wire");
    if (method) {
        BIO_meth_set_read_ex(method, wire_read);
        BIO_meth_set_write_ex(method, wire_write);
        BIO_meth_set_ctrl(method, wire_control);
    }
    return method;
}

BIO *wire_bio_new(const BIO_METHOD *method, struct wire *wire) {
    BIO *bio = BIO_new(method);
    if (bio) {
        BIO_set_data(bio, wire);
        BIO_set_init(bio, 1);
    }
    return bio;
}

void wire_lend(struct wire *wire, const uint8_t *data, size_t len) {
    wire->unread = data;
    wire->unread_len = len;
}

bool wire_keep(struct wire *wire) {
    if (wire->unread_len == 0 || wire->kept) {
        return true;
    }
    wire->kept = malloc(wire->unread_len);
    if (!wire->kept) {
        wire_drop_unread(wire);
        return false;
    }
    wire->unread = memcpy(wire->kept, wire->unread, wire->unread_len);
    return true;
}

void wire_drop_unread(struct wire *wire) {
    free(wire->kept);
    *wire = (struct wire){.outbox = wire->outbox};
}
