// Included before all else in a user's design. What would end the process throws instead, and what
// the design prints goes to standard error.
#ifndef RTL_SIM_STOPS_H
#define RTL_SIM_STOPS_H

#include <cstdio>
#include <stdexcept>
#include <string>

#define VL_PRINTF(...) fprintf(stderr, __VA_ARGS__)
#define VL_VPRINTF(...) vfprintf(stderr, __VA_ARGS__)
#define VL_USER_FINISH
#define VL_USER_STOP
#define VL_USER_FATAL

[[noreturn]] inline void stop_at(const char *file, int line, const std::string &cause) {
    throw std::runtime_error((file && *file ? file + (":" + std::to_string(line)) + ": " : "") +
                             cause);
}

#ifdef DEFINE_STOPS
void vl_finish(const char *file, int line, const char * /*scope*/) {
    stop_at(file, line, "the design called $finish");
}
void vl_stop(const char *file, int line, const char * /*scope*/) {
    stop_at(file, line, "an assertion failed, or the design called $stop");
}
void vl_fatal(const char *file, int line, const char * /*scope*/, const char *cause) {
    stop_at(file, line, cause);
}
#endif

#endif
