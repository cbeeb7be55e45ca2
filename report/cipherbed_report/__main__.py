"""The entry point, which also explains an environment that is only partly installed."""

import sys

try:
    from .cli import main

    sys.exit(main(sys.argv[1:]))
except ModuleNotFoundError as error:
    print(
        f"cipherbed report: the Python package {error.name} is missing. Fix: run 'make setup'",
        file=sys.stderr,
    )
    sys.exit(2)
except KeyboardInterrupt:
    sys.exit(130)
