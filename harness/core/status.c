#include <cipherbed/backend.h>

const char *cb_status_name(cb_status status) {
    static const char *const names[] = {
        [CB_OK] = "ok",
        [CB_PENDING] = "pending",
        [CB_BUSY] = "busy",
        [CB_UNSUPPORTED] = "unsupported",
        [CB_AUTH_FAILED] = "authentication failed",
        [CB_BAD_ARGUMENT] = "bad argument",
        [CB_BAD_KEY] = "bad key",
        [CB_BAD_IV] = "bad IV",
        [CB_BAD_LENGTH] = "bad length",
        [CB_OUT_OF_RANGE] = "out of range",
        [CB_BAD_PADDING] = "bad padding",
        [CB_TOO_LARGE] = "too large",
        [CB_NO_MEMORY] = "out of memory",
        [CB_NOT_FOUND] = "not found",
        [CB_UNAVAILABLE] = "unavailable",
        [CB_DEVICE_ERROR] = "device error",
        [CB_FAULT] = "fault detected",
        [CB_REJECTED] = "rejected",
    };
    return status >= 0 && (size_t)status < CB_COUNT(names) ? names[status] : "unknown status";
}

const char *cb_version(void) {
    return CB_VERSION;
}
