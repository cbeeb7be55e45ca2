"""Run under QEMU by test_tiers.py: prints, as JSON, what each tier does on the emulated CPU."""

import json
import random

from support.library import Backend, CipherbedError, Job, Key, op_names


def sample_jobs(op):
    rng = random.Random(op)
    if op == "modexp-1024":
        key = Key(n=rng.getrandbits(1024) | 1 << 1023 | 1, d=rng.getrandbits(64))
        return [Job(rng.randbytes(128), key)]
    secret_len = int(op[4:7]) // 8 if op.startswith("aes") else 16
    key = None if op.startswith("sha") else Key(secret=rng.randbytes(secret_len))
    iv = rng.randbytes(12 if "gcm" in op else 16 if "cbc" in op or "ctr" in op else 0)
    tag = bytes(16) if op.endswith("gcm-dec") else b""
    return [Job(rng.randbytes(length), key, iv, tag=tag) for length in (16, 240, 1024)]


def describe(isa):
    ops = [op for op in op_names() if not op.startswith(("rsa", "modexp"))] + ["modexp-1024"]
    try:
        with Backend(f"aesni:isa={isa}") as backend, Backend("ref") as ref:
            agrees = {
                op: backend.run(op, sample_jobs(op)) == ref.run(op, sample_jobs(op))
                for op in ops
                if backend.capability(op)
            }
            return {"isa": backend.facts["isa"], "agrees_with_ref": agrees}
    except CipherbedError as error:
        return {"status": error.status.name, "message": error.message, "fix": error.fix}


if __name__ == "__main__":
    print(json.dumps({isa: describe(isa) for isa in ("auto", "avx2", "vaes")}))
