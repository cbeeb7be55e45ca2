#include "cell/sim/cli/common.h"

#include <stdarg.h>
#include <stdio.h>

#include "harness/util/file.h"

int refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("spusim: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return EXIT_BAD_INPUT;
}

char *read_file(const char *path, size_t *len) {
    cb_error error = {0};
    char *contents = file_read(path, MAX_INPUT_FILE_BYTES, len, &error);
    if (!contents) {
        refuse("%s", error.message);
    }
    return contents;
}

void print_quadword(const uint8_t value[16]) {
    for (int i = 0; i < 16; i++) {
        printf("%02x", value[i]);
    }
}
