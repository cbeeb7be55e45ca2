"""Draws the README's chart: aesni over the best peer, at 16 KiB and batch 16.

Usage: headline_chart.py BENCH_JSON >CHART_SVG

It is SVG written by hand because the report's charting library draws only in a browser.
"""

import json
import sys
from pathlib import Path
from xml.sax.saxutils import escape

from x86_targets import OURS, PEERS, Duel, duels

LEFT, ROW, UNIT, TOP = 150, 22, 130, 44


def bar(duel: Duel, y: int) -> str:
    end = LEFT + UNIT * duel.ratio
    return (
        f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(duel.ours["op"])}</text>'
        f'<rect x="{LEFT}" y="{y}" width="{end - LEFT:.0f}" height="{ROW - 5}" fill="#2563eb"/>'
        f'<text x="{end + 6:.0f}" y="{y + 13}">{duel.ratio:.2f}x {duel.peer["backend"]}</text>'
    )


def main(path: str) -> None:
    result = json.loads(Path(path).read_text())
    entries = [
        entry
        for entry in result["measurements"]
        if entry["backend"] in (OURS, *PEERS)
        and entry["batch"] == 16
        and (entry["size"] == 16384 or entry["op"].startswith(("rsa-", "modexp-")))
    ]
    found = list(duels(entries))
    width = LEFT + round(UNIT * max(duel.ratio for duel in found)) + 130
    height = TOP + ROW * len(found) + 6
    title = f"{OURS} over the best peer, batch 16, 16 KiB. {result['machine']['cpu']}"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12" fill="#1f2937">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="8" y="18" font-weight="bold">{escape(title)}</text>',
        *(bar(duel, TOP + ROW * index) for index, duel in enumerate(found)),
        f'<path d="M{LEFT + UNIT} {TOP - 4}V{height - 6}" stroke="#111" stroke-dasharray="3"/>',
        f'<text x="{LEFT + UNIT}" y="{TOP - 8}" text-anchor="middle">1x</text>',
        "</svg>",
    ]
    print("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
