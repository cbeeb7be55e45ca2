#include "harness/bench/whole_core.h"

#include <math.h>
#include <stddef.h>

#define NARROWEST 0.25
#define BIN_RATIO 1.005
#define STRAY_SLICES 4
#define TOLERANCE 0.025

/* A neighbour usually narrows the issue, by 40% or more. But one that slows the calibration makes
 * it look up to a quarter wider, and the clock that much slower. Those widths scatter, while a
 * whole core's repeat within 1%. An undisturbed core's width is therefore the most frequent of the
 * high readings. */
#define NEAR_THE_WIDEST 0.72

static size_t bin_of(double width) {
    return (size_t)fmin(fmax(log(width / NARROWEST) / log(BIN_RATIO), 1), WIDTH_BINS - 1);
}

static double lower_edge(size_t bin) {
    return NARROWEST * pow(BIN_RATIO, (double)bin);
}

static size_t widest_but_for_strays(const struct whole_core *core) {
    size_t widest = 0;
    uint64_t passed = 0;
    for (size_t bin = WIDTH_BINS - 1; bin > 0 && passed <= STRAY_SLICES; bin--) {
        passed += core->bins[bin].slices;
        widest = core->bins[bin].slices ? bin : widest;
    }
    return widest;
}

void whole_core_note(struct whole_core *core, double width, double hz) {
    if (width <= 0) {
        return;
    }
    core->bins[bin_of(width)].slices++;
    core->bins[bin_of(width)].hz += hz;

    const size_t narrowest = bin_of(NEAR_THE_WIDEST * lower_edge(widest_but_for_strays(core)));
    uint64_t most = 0;
    for (size_t bin = WIDTH_BINS - 1; bin >= narrowest; bin--) {
        const uint64_t slices = core->bins[bin].slices + core->bins[bin - 1].slices;
        if (slices > most) {
            most = slices;
            core->width = lower_edge(bin);
            core->hz = (core->bins[bin].hz + core->bins[bin - 1].hz) / (double)slices;
        }
    }
}

bool whole_core_was_had(const struct whole_core *core, double width) {
    return width > 0 && fabs(width - core->width) <= TOLERANCE * core->width;
}
