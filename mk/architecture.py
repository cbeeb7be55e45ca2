"""Holds the sources to docs/architecture.md. Run it at the top of the tree.

architecture.py includes FILE...   C files include no circle, and only what MAY_INCLUDE allows
architecture.py names FILE...      the harness names algorithms only in NAMES_ALGORITHMS
"""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may include, besides itself and the ABI. A file belongs to the longest entry.
MAY_INCLUDE = {
    "aesni": "bignum",
    "bignum": "",
    "cell": "bignum",
    "cell/sim/cli": "cell harness/util",
    "gpu": "bignum",
    "rtl": "",
    "backends": "aesni bignum cell gpu rtl harness/util harness/job harness/worker",
    "tls": "harness/util",
    "harness/include": "",
    "harness/util": "",
    "harness/job": "harness/util",
    "harness/worker": "harness/util harness/job",
    "harness/formats": "harness/util harness/job harness/worker",
    "harness/ops": "aesni bignum harness/util harness/job harness/worker harness/formats",
    "harness/core": "harness/ops",
    "harness/worker/server": "harness/util harness/worker harness/ops harness/core",
    "harness/check": "harness/util harness/worker harness/formats harness/ops",
    "harness/cross": "harness/util harness/ops harness/check",
    "harness/bench": "harness/util harness/formats harness/ops",
    "harness/leak": "harness/util harness/formats harness/ops",
    "harness/cli": "harness/util harness/job harness/formats harness/ops harness/check"
    " harness/cross harness/bench harness/leak",
}
ABI = "harness/include"
NAMES_ALGORITHMS = ("harness/ops/", "harness/include/")
# Parts of the algorithms' constants that are ordinary words.
ORDINARY_WORDS = {
    "enc",
    "dec",
    "private",
    "public",
    "sign",
    "verify",
    "base",
    "keygen",
    "encaps",
    "decaps",
}


def includes(path: str) -> Iterator[tuple[int, str]]:
    """The line and path of each included file that is ours. Generated headers are not."""
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if found := re.match(r'\s*#\s*include\s*(["<])([^">]+)', line):
            folders = [os.path.dirname(path), ".", ABI] if found[1] == '"' else [".", ABI]
            candidates = (os.path.normpath(os.path.join(each, found[2])) for each in folders)
            if included := next(filter(os.path.isfile, candidates), None):
                yield number, included


def folder_of(path: str) -> str | None:
    return max((each for each in MAY_INCLUDE if path.startswith(each + "/")), key=len, default=None)


def forbidden_includes(paths: list[str]) -> Iterator[str]:
    for path in paths:
        if path.startswith("tests/"):
            continue
        folder = folder_of(path)
        if not folder:
            yield f"{path}: its folder is not in MAY_INCLUDE, in mk/architecture.py"
            continue
        for line, included in includes(path):
            if folder_of(included) not in (folder, ABI, *MAY_INCLUDE[folder].split()):
                yield f"{path}:{line}: {folder} may not include {included}"


def circles(paths: list[str]) -> Iterator[str]:
    """A source and its header are one module."""
    graph: dict[str, list[str]] = {}
    for path in paths:
        module = os.path.splitext(path)[0]
        used = {os.path.splitext(included)[0] for _, included in includes(path)}
        graph[module] = sorted({*graph.get(module, []), *used} - {module})
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            graph[circle[0]].remove(circle[1])
            yield "an include circle: " + " -> ".join(circle)


def algorithm_pattern() -> re.Pattern[str]:
    """From a constant such as CB_HMAC_SHA256 = 0x0402, it matches hmac, and sha of any size."""
    header = Path(ABI, "cipherbed/cipherbed.h").read_text()
    constants = re.findall(r"\bCB_(\w+) = 0x[0-9a-fA-F]{4}\b", header)
    if not constants:
        sys.exit("cipherbed.h has no algorithm constants of the form CB_NAME = 0x0101")
    words = set()
    for word in {*"_".join(constants).lower().split("_")} - ORDINARY_WORDS:
        letters = word.rstrip("0123456789")
        if len(letters) >= 3:
            words.add(letters)
        elif letters and letters != word:  # p256 is also written P-256
            words.add(f"{letters}-?{word.removeprefix(letters)}")
    return re.compile(rf"(?<![a-z0-9])({'|'.join(sorted(words))})s?(?![a-z])", re.IGNORECASE)


def named_algorithms(paths: list[str]) -> Iterator[str]:
    pattern = algorithm_pattern()
    for path in paths:
        if path.startswith("harness/") and not path.startswith(NAMES_ALGORITHMS):
            for number, line in enumerate(Path(path).read_text().splitlines(), 1):
                camel_case_split = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z]{2})", " ", line)
                if found := pattern.search(camel_case_split):
                    yield f"{path}:{number}: names {found[1]}, which belongs in harness/ops/"


def main() -> None:
    match sys.argv[1:]:
        case ["includes", *paths] if paths:
            problems = [*forbidden_includes(paths), *circles(paths)]
        case ["names", *paths] if paths:
            problems = list(named_algorithms(paths))
        case _:
            sys.exit(__doc__)
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
