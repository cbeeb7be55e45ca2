"""Prints how fast the simulator runs the project's kernels: `make sim-speed`."""

import random
import time

from support.library import Backend, Job, Key
from support.oracle import rsa_key

ROUNDS = 5


def workloads():
    data = random.Random(1).randbytes(16384)
    secret = Key(secret=data[:16])
    yield "rsa-2048-private", [Job(b"\0" + data[:255], rsa_key(2048))] * 16
    yield "aes-128-ctr", [Job(data, secret, iv=data[:16])] * 128
    yield "aes-128-gcm-enc", [Job(data, secret, iv=data[:12])] * 128
    yield "hmac-sha1", [Job(data, secret)] * 128


def main():
    with Backend("cuda-sim") as backend:
        for op, jobs in workloads():
            seconds = []
            for _ in range(ROUNDS):
                with backend.batch(op, jobs) as batch:
                    start = time.process_time()
                    status = batch.run()
                    seconds.append(time.process_time() - start)
                    assert status == 0, batch.message
                    rate = batch.counters["warp_instructions"] / min(seconds)
            print(f"{op:18} {rate / 1e6:4.0f} million warp instructions a second")


if __name__ == "__main__":
    main()
