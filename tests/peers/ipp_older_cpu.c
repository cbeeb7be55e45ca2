/* Hides from IPP the CPU features that the environment's IPP_HIDDEN_FEATURES has as a hex mask.
 * IPP has one setting for a process, so this is a plug-in of its own and no option of ipp. */
#include <ippcp.h>
#include <stdlib.h>

/* Linked after the backend's own constructor, and so run after it. */
__attribute__((constructor)) static void hide_features(void) {
    const char *hidden = getenv("IPP_HIDDEN_FEATURES");
    if (hidden) {
        (void)ippcpSetCpuFeatures(ippcpGetEnabledCpuFeatures() & ~strtoull(hidden, NULL, 16));
    }
}
