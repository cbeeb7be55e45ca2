"""Uses a backend on both sides of a fork. Prints, as JSON, how each attempt went in a child.

    fork_trial.py SPEC OP

The parent must work throughout. It is a program of its own so that it starts with no driver loaded.
"""

import ctypes
import json
import os
import random
import signal
import sys
from dataclasses import replace

from support import oracle, strategies
from support.library import Backend, CipherbedError, Status

SPEC, OP = sys.argv[1:]
HANG_SECONDS = 120
rng = random.Random(0)
KEY = oracle.rsa_key(512) if OP.startswith("rsa") else strategies.symmetric_key(rng, OP)


def new_job():
    if OP.startswith("rsa"):
        return strategies.rsa_job(rng, OP, KEY)
    return strategies.symmetric_job(rng, OP, KEY, 48)


def outcome(batch, status, job):
    if status != Status.OK:
        return f"{status.name}: {batch.message}"
    return "works" if batch.results() == [oracle.expected(OP, job)] else "wrong"


def run(backend, key):
    job = new_job()
    with backend.batch(OP, [replace(job, key=key)]) as batch:
        return outcome(batch, batch.run(), job)


def open_and_run():
    try:
        with Backend(SPEC.split(":trace=")[0]) as backend:
            return run(backend, KEY)
    except CipherbedError as error:
        return f"{error.status.name}: {error.message}"


def in_child(attempts):
    """Gives what `attempts` returns there. The child ends as a C program does, with exit()."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        signal.alarm(HANG_SECONDS)
        rng.seed(1)
        os.write(writer, json.dumps(attempts()).encode())
        ctypes.CDLL(None).exit(0)
    os.close(writer)
    with open(reader) as pipe:
        said = pipe.read()
    assert os.waitpid(child, 0)[1] == 0, "the child hung or crashed"
    return json.loads(said)


def main():
    outcomes = in_child(lambda: {"opened first": open_and_run()})
    with Backend(SPEC) as backend, backend.prepare(OP, KEY) as key:
        assert in_child(lambda: {}) == {}  # nothing is closed, and nothing has run
        assert run(backend, key) == "works"
        job = new_job()
        with backend.batch(OP, [replace(job, key=key)]) as batch:
            assert batch.submit() == Status.OK

            def use_and_close():
                found = {
                    "inherited batch": outcome(batch, batch.poll(), job),
                    "inherited key": run(backend, key),
                    "new key": run(backend, KEY),
                    "opened beside": open_and_run(),
                }
                key.__exit__()
                backend.close()
                return found

            outcomes |= in_child(use_and_close)
            assert outcome(batch, batch.poll(), job) == "works"
        assert run(backend, key) == "works"
    outcomes |= in_child(lambda: {"opened after": open_and_run()})
    print(json.dumps(outcomes))


main()
