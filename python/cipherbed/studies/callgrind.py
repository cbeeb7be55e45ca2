"""What one of nginx's transactions executes in user space, by Valgrind's Callgrind."""

import functools
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from . import web
from .lab import Failed, Lab

WAYS, LINE_BYTES = 8, 64


class Caches(NamedTuple):
    l1: int  # bytes, each for instructions and for data
    l2: int


class Transaction(NamedTuple):
    suite: str | None
    size: int
    resume: bool = False


class Events(NamedTuple):
    instructions: int
    data_accesses: int
    l1_instruction_misses: int
    l1_data_misses: int
    l2_misses: int


def read_events(text: str) -> Events:
    """From a dump, whose `totals` line leaves out trailing zeros."""
    lines = dict(line.split(": ", 1) for line in text.splitlines() if line.startswith(("ev", "to")))
    names, totals = lines["events"].split(), map(int, lines["totals"].split())
    count = Counter(dict(zip(names, totals, strict=False)))
    return Events(
        count["Ir"],
        count["Dr"] + count["Dw"],
        count["I1mr"],
        count["D1mr"] + count["D1mw"],
        count["ILmr"] + count["DLmr"] + count["DLmw"],
    )


def _options(caches: Caches | None, folder: str) -> list[str]:
    options = ["--tool=callgrind", "--vgdb=no", "--dump-line=no", "--dump-before=ngx_event_accept"]
    options.append("--trace-children=yes")  # an unpacked nginx may be started by a script
    options.append(f"--callgrind-out-file={folder}/dump")
    if caches:
        sizes = {"I1": caches.l1, "D1": caches.l1, "LL": caches.l2}
        options.append("--cache-sim=yes")
        options += [f"--{name}={size},{WAYS},{LINE_BYTES}" for name, size in sizes.items()]
    return options


def _repeats(transaction: Transaction) -> int:
    """Plain requests repeat more: once a second nginx formats the time, which adds 50% to one."""
    return 2 if transaction.suite else 5


@functools.cache
def count(
    lab: Lab, transactions: Sequence[Transaction], caches: Caches | None = None
) -> dict[Transaction, Events]:
    """Repeats each transaction and takes the least count. The first is left out as a warm-up.

    Callgrind dumps its counts at every accept, so dump N + 1 holds the Nth connection.
    """
    valgrind = lab.tool("valgrind", "sudo apt-get install valgrind")
    with tempfile.TemporaryDirectory(dir=lab.scratch) as folder:
        with web.nginx(lab, under=[valgrind, *_options(caches, Path(folder).name)]) as server:
            for each in transactions:
                server.load(each.suite, each.size, count=_repeats(each), resume=each.resume)
            server.load(None, 1, count=1)
        dumps = sorted(Path(folder).glob("dump.*"), key=lambda path: int(path.suffix[1:]))
        if len(dumps) != sum(map(_repeats, transactions)) + 1:
            raise Failed(f"Callgrind saw {len(dumps)} of nginx's accepts, and not one a connection")
        counted = (read_events(path.read_text(errors="replace")) for path in dumps[1:])
        return {each: min(list(islice(counted, _repeats(each)))[1:]) for each in transactions}
