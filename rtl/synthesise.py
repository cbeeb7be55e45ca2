"""For the build: prints the figures of module TOP, given its name and then its sources."""

import sys

from cipherbed.errors import InputError
from cipherbed.verilog import design, gates, tools

if __name__ == "__main__":
    top, *sources = sys.argv[1:]
    try:
        figures, _ = gates.synthesise(tools.Runner(3600, quiet=True), design.read(sources, top))
    except InputError as error:
        sys.exit(f"synthesise: {error}")
    print("\n".join(map(" ".join, figures.items())))
