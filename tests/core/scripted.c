/* A plug-in whose table is writable, with room to spare. scripted.py fills it in, so that a test
 * can make a backend misbehave in any way it likes, and see just what the library hands over. */
#include <cipherbed/cipherbed.h>

CB_EXPORT uint64_t cb_backend_entry[64];
