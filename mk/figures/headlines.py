"""Writes the README's headlines: aesni over the best peer, at 16 KiB and batch 16.

Usage: headlines.py BENCH_JSON README CHART_SVG

The chart is SVG written here because the report's charting library draws only in a browser.
"""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from x86_targets import OURS, PEERS, Duel, Entry, duels

LEFT, ROW, UNIT, TOP = 150, 22, 130, 44
TABLED = (
    "x25519", "ecdsa-p256-sign", "ml-kem-768-encaps", "rsa-2048-private",
    "aes-128-gcm-enc", "chacha20-poly1305-enc", "aes-128-ctr", "sha256",
)  # fmt: skip
ROWS = re.compile(r"(?<=Best peer \| Ratio \|\n\|---\|---\|---\|---\|\n)(\|.*\n)+")


def has_size(entry: Entry) -> bool:
    return bool(entry["cycles_per_byte"]) and not entry["op"].startswith(("rsa-", "modexp-"))


def cost(entry: Entry) -> str:
    if not has_size(entry):
        return f"{entry['cycles_per_op'] / 1000:,.0f} thousand cycles"
    return f"{entry['cycles_per_byte']:.3f} cycles/byte"


def row(duel: Duel) -> str:
    peer = f"{cost(duel.peer)} (`{duel.peer['backend']}`)"
    return f"| `{duel.ours['op']}` | {cost(duel.ours)} | {peer} | {duel.ratio:.1f}x |\n"


def bar(duel: Duel, y: int) -> str:
    end = LEFT + UNIT * duel.ratio
    return (
        f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(duel.ours["op"])}</text>'
        f'<rect x="{LEFT}" y="{y}" width="{end - LEFT:.0f}" height="{ROW - 5}" fill="#2563eb"/>'
        f'<text x="{end + 6:.0f}" y="{y + 13}">{duel.ratio:.1f}x {duel.peer["backend"]}</text>'
    )


def chart(found: Sequence[Duel], cpu: str) -> str:
    width = LEFT + round(UNIT * max(duel.ratio for duel in found)) + 130
    height = TOP + ROW * len(found) + 6
    title = f"{OURS} over the best peer, batch 16, 16 KiB. {cpu}"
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
    return "\n".join(lines) + "\n"


def main(bench: Path, readme: Path, svg: Path) -> None:
    result = json.loads(bench.read_text())
    entries = [
        entry
        for entry in result["measurements"]
        if entry["backend"] in (OURS, *PEERS)
        and entry["batch"] == 16
        and (entry["size"] == 16384 or not has_size(entry))
    ]
    found = list(duels(entries))
    rows = "".join(row(duel) for duel in found if duel.ours["op"] in TABLED)
    text, tables = ROWS.subn(rows, readme.read_text())
    if not rows or tables != 1:
        sys.exit(f"{bench} lacks {OURS} or a peer, or {readme} lacks its table of headlines")
    for path, content in ((readme, text), (svg, chart(found, result["machine"]["cpu"]))):
        draft = path.with_suffix(".new")
        draft.write_text(content)
        draft.replace(path)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
