"""One colour for each backend, throughout a report."""

import colorsys
from collections.abc import Iterable

# Distinct on white, with the likeliest confusions far apart in the order.
FIRST = (
    "#2563eb", "#e8710a", "#0f9d58", "#d6336c", "#7c3aed", "#06aed5",
    "#8c564b", "#c9a400", "#1e3a5f", "#f08bc0", "#7cb518", "#7b8494",
    "#00695c", "#c13fd6", "#ff6f59", "#a3b8f0",
)  # fmt: skip
GOLDEN_TURN = 0.381966


def _colour(index: int) -> str:
    if index < len(FIRST):
        return FIRST[index]
    channels = colorsys.hls_to_rgb(index * GOLDEN_TURN % 1, (0.3, 0.45, 0.6)[index % 3], 0.6)
    return "#" + "".join(f"{round(channel * 255):02x}" for channel in channels)


def assign(backends: Iterable[str]) -> dict[str, str]:
    return {name: _colour(index) for index, name in enumerate(dict.fromkeys(backends))}
