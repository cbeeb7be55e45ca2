/* The library's header. backend.mk compiles this alone to learn whether the backend can be built.
 */
#ifndef BACKENDS_IPSEC_MB_LIBRARY_H
#define BACKENDS_IPSEC_MB_LIBRARY_H

#include <intel-ipsec-mb.h>

#if IMB_VERSION_NUM < IMB_VERSION(1, 3, 0)
#error "the burst calls need intel-ipsec-mb 1.3"
#endif

#endif
